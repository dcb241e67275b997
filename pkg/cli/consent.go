package cli

import (
	"bufio"
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"devk/pkg/internal/report/msg"
)

func (a *app) deleteDataFlag(cmd *cobra.Command, given *bool) {
	cmd.Flags().BoolVar(given, "delete-data", false, a.text("Go on without asking if a node or an object that has to go holds data"))
}

// canAsk reports whether a person sees a question and can answer it.
func (a *app) canAsk() bool {
	return term.IsTerminal(int(a.stdin.Fd())) && term.IsTerminal(int(a.stderr.Fd())) && a.output != formatJSON && a.getenv("CI") == ""
}

// confirm takes anything but yes for no.
func (a *app) confirm(ctx context.Context, question msg.Message) bool {
	_, _ = io.WriteString(a.stderr, a.catalogue.Render(question)+" [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.stdin).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-answer:
		return word == "y" || word == "yes"
	case <-ctx.Done():
		return false
	}
}
