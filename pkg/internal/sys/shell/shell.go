// Package shell runs bash scripts on nodes.
package shell

import (
	"bytes"
	"context"
	_ "embed"
	"io"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"devk/pkg/driver"
	"devk/pkg/internal/sys/hostcmd"
)

//go:embed prelude.sh
var prelude string

//go:embed blocks.sh
var blocks string

// Blocks defines with_block, with which a script keeps its own lines in a file that others edit too.
func Blocks() string { return blocks }

// Vars sets variables for a script from a name and a value for each. The values stay text.
func Vars(pairs ...string) string {
	var lines strings.Builder
	for i := 0; i+1 < len(pairs); i += 2 {
		lines.WriteString(pairs[i] + "=" + shellescape.Quote(pairs[i+1]) + "\n")
	}
	return lines.String()
}

// Stream runs a script and passes its output on as it comes. The script travels
// on standard input, so it may hold secrets.
func Stream(ctx context.Context, runner driver.Runner, script string, stdout io.Writer) error {
	var stderr bytes.Buffer
	// In braces, none of it runs unless all of it arrived.
	err := runner.Run(ctx, driver.Command{
		Args: []string{"bash", "-s"}, Stdin: strings.NewReader("{\n" + prelude + script + "\n} </dev/null\n"),
		Stdout: stdout, Stderr: &stderr,
	})
	if err != nil {
		return &hostcmd.Error{Program: "node", Stderr: hostcmd.Complaint(stderr.String()), Err: err}
	}
	return nil
}

// Output runs a script and returns what it printed, trimmed.
func Output(ctx context.Context, runner driver.Runner, script string) (string, error) {
	var stdout bytes.Buffer
	err := Stream(ctx, runner, script, &stdout)
	return strings.TrimSpace(stdout.String()), err
}
