package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
)

// detached is devk itself, as a process that outlives this one and its terminal.
func detached(ctx context.Context, args ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("finding devk's own program: %w", err)
	}
	command := exec.CommandContext(context.WithoutCancel(ctx), self, args...)
	command.SysProcAttr = ownSession()
	return command, nil
}
