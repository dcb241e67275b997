package cli

import (
	"bufio"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
)

func (a *app) deleteDataFlag(cmd *cobra.Command, given *bool) {
	usage := a.text("Go on without asking if a node or an object that has to go holds data, or a node's disk is gone")
	cmd.Flags().BoolVar(given, "delete-data", false, usage)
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

// destructive makes a command ask before it acts, if the user may have another cluster in mind: no flag or variable names
// the profile, and kubectl's current context is another cluster of devk's. A script is never asked, and means the profile.
func (a *app) destructive(cmd *cobra.Command) *cobra.Command {
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		all, _ := cmd.Flags().GetBool("all")
		if a.env.Confirm == nil || all || cmd.Flags().Changed("profile") {
			return nil
		}
		current := a.env.Kubeconfigs.Current()
		names, err := a.env.Profiles.Names()
		if err != nil || current == a.profile || !slices.Contains(names, current) || !slices.Contains(names, a.profile) {
			return err
		}
		pairs := []string{"current", current, "name", a.profile, "command", cmd.CommandPath()}
		question := msg.New("kubectl's context is {current}, but {command} acts on the cluster {name}. Go on?", pairs...)
		if a.env.Confirm(cmd.Context(), question) {
			return nil
		}
		return reason.NeedsConsent.New("Nothing was changed in the cluster {name}", pairs...).
			WithFix("Name the cluster that you mean, with -p {current} or -p {name}.", pairs...)
	}
	return cmd
}
