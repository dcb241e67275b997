package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"devk/pkg/internal/ops"
)

func autostartCommand(a *app) *cobra.Command {
	return a.group("autostart", "Bring running clusters and their host agents back when you log in",
		a.command("enable", "Have this system run devk autostart run at each login", func(*cobra.Command, []string) error {
			program, err := lastingPath()
			if err != nil {
				return err
			}
			return ops.EnableAutostart(a.env, program, "autostart", "run")
		}),
		a.command("disable", "Run nothing at login", func(*cobra.Command, []string) error { return ops.DisableAutostart(a.env) }),
		a.command("run", "Bring them back now", func(cmd *cobra.Command, _ []string) error { return ops.Resume(cmd.Context(), a.env) }))
}

// lastingPath prefers the path that was typed to this program's file, which a package manager names after its version.
func lastingPath() (string, error) {
	path, err := exec.LookPath(os.Args[0])
	if err != nil {
		if path, err = os.Executable(); err != nil {
			return "", fmt.Errorf("finding devk's own program: %w", err)
		}
	}
	return filepath.Abs(path)
}
