package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"devk/pkg/internal/ops"
)

type checkedHop struct {
	Hop     string
	OK      bool
	Problem map[string]string `json:",omitempty"`
}

func (a *app) doctorCommand() *cobra.Command {
	return a.withOutput(a.command("doctor", "Check the host, the drivers and the cluster, and name the first hop that is broken", func(cmd *cobra.Command, _ []string) error {
		findings, err := ops.Doctor(cmd.Context(), a.env, a.profile)
		if err != nil {
			return err
		}
		var hops []checkedHop
		var text strings.Builder
		var first error
		for _, finding := range findings {
			hop, line := checkedHop{Hop: finding.Hop, OK: finding.Problem == nil}, "✓ "+a.catalogue.Render(finding.Title)
			if !hop.OK {
				mark := map[bool]string{true: "- ", false: "✗ "}[finding.Optional]
				hop.Problem, line = problemData(finding.Problem), mark+a.catalogue.Render(finding.Problem.Message)
			}
			if !hop.OK && !finding.Optional && first == nil {
				first = finding.Problem
			}
			hops = append(hops, hop)
			text.WriteString(line + "\n")
		}
		if err := printResult(a, hops, text.String()); first == nil {
			return err
		}
		return first
	}))
}
