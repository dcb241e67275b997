package ops

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"devk/pkg/driver"
	"devk/pkg/internal/live"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/files"
	"devk/pkg/internal/sys/shell"
)

//go:embed logs.sh
var logsScript string

func startLogPath(c *live.Cluster) string { return filepath.Join(c.Dir(), "last-start.log") }

// SaveStartLog keeps the log of a start for `devk logs`, unless it never got as far as a profile.
func SaveStartLog(c *live.Cluster, log []byte) error {
	if _, err := c.Env.Profiles.Load(c.Profile.Name); reason.NotFound.Is(err) {
		return nil
	}
	return files.Write(startLogPath(c), log, 0o600)
}

// Logs writes what there is to read of a node, running or not. A part that
// cannot be had says why, and does not keep the others back.
func Logs(ctx context.Context, c *live.Cluster, nodeName string, lines int, out io.Writer) error {
	node, err := c.Profile.Node(nodeName)
	if err != nil {
		return err
	}
	for _, part := range []struct {
		title string
		write func() error
	}{
		{"last start", func() error {
			log, err := os.ReadFile(startLogPath(c))
			if err == nil {
				_, err = out.Write(log)
			}
			return err
		}},
		{"console", func() error { return c.Driver.Console(ctx, c.Machine(node), out) }},
		{"node", func() error {
			return c.OnNode(ctx, node.Name, func(runner driver.Runner) error {
				return shell.Stream(ctx, runner, shell.Vars("lines", strconv.Itoa(lines))+logsScript, out)
			})
		}},
	} {
		if _, err := fmt.Fprintf(out, "\n==> %s <==\n", part.title); err != nil {
			return err
		}
		if err := part.write(); err != nil {
			_, _ = fmt.Fprintln(out, err)
		}
	}
	return ctx.Err()
}

// FollowLogs writes a node's journal as it grows, until ctx ends.
func FollowLogs(ctx context.Context, c *live.Cluster, nodeName string, lines int, out io.Writer) error {
	return c.OnNode(ctx, nodeName, func(runner driver.Runner) error {
		return shell.Stream(ctx, runner, "journalctl --follow --lines "+strconv.Itoa(lines), out)
	})
}
