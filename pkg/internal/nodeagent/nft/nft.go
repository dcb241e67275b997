// Package nft loads rules that are written as text into the node's nftables.
package nft

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
)

// Load runs a script of nft's in one transaction.
func Load(ctx context.Context, script string) error {
	command := exec.CommandContext(ctx, "nft", "-f", "-")
	command.Stdin = strings.NewReader(script + "\n")
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}
