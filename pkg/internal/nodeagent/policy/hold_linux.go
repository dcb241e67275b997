package policy

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"devk/pkg/internal/nodeagent/nft"
	"devk/pkg/internal/nodeagent/spec"
)

//go:embed hold.nft
var holdTemplate string

// bootFile is the name of the fixed rules among the files that a node loads when it boots.
const bootFile = "policy.nft"

// holdRules returns the fixed part of the table. It is text for nft, because that is what a node can load at boot.
func holdRules(network spec.Policies) (string, error) {
	type podRange struct {
		Family string
		Prefix netip.Prefix
	}
	facts := struct {
		Bridged bool
		Ranges  []podRange
	}{Bridged: network.Bridged}
	for _, prefix := range network.PodRanges {
		family := "ip6"
		if prefix.Addr().Is4() {
			family = "ip"
		}
		facts.Ranges = append(facts.Ranges, podRange{family, prefix})
	}
	var text strings.Builder
	parsed, err := template.New(bootFile).Parse(holdTemplate)
	if err == nil {
		err = parsed.Execute(&text, facts)
	}
	if err != nil {
		return "", fmt.Errorf("making the rules that hold new pods back: %w", err)
	}
	return text.String(), nil
}

// loadHold puts the fixed rules in force, now and at each boot. The sandboxes are released in the same transaction.
func loadHold(ctx context.Context, network spec.Policies, bootDir string, running []sandbox) error {
	rules, err := holdRules(network)
	if err != nil {
		return err
	}
	var releases strings.Builder
	for _, box := range running {
		fmt.Fprintf(&releases, "add element inet %s %s { %q }\n", tableName, releasedSet, box.link)
		if network.Bridged {
			fmt.Fprintf(&releases, "add element bridge %s %s { %q }\n", tableName, releasedSet, box.link)
		}
	}
	if err := nft.Load(ctx, rules+releases.String()); err != nil {
		return fmt.Errorf("loading the rules that hold new pods back: %w", err)
	}
	// A node loads all of its files in one transaction, so only rules that this kernel has taken may go among them.
	if err := writeDurably(filepath.Join(bootDir, bootFile), rules); err != nil {
		return fmt.Errorf("saving the rules for the next boot: %w", err)
	}
	return nil
}

// writeDurably replaces a file so that a crash leaves either all of the old text or all of the new.
func writeDurably(path, text string) error {
	if saved, err := os.ReadFile(path); err == nil && string(saved) == text {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
