package cli

import (
	"context"
	"strings"
	"text/template"
	"time"

	"github.com/spf13/cobra"

	"devk/pkg/internal/ops"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
)

// Scripts read these lines, so they are not translated.
const statusFormat = `{{.Name}}
type: {{if .Worker}}Worker{{else}}Control Plane{{end}}
host: {{.Host}}
kubelet: {{.Kubelet}}
{{if not .Worker}}apiserver: {{.APIServer}}
kubeconfig: {{.Kubeconfig}}
{{end}}{{if .Asleep}}auto-pause: Asleep
{{end}}{{with .Agent}}agent: {{.}}
{{end}}
`

func statusCommand(a *app) *cobra.Command {
	var nodeName, format string
	var watch time.Duration
	cmd := a.command("status", "Show whether a cluster is running", func(cmd *cobra.Command, _ []string) error {
		if format == "" {
			format = statusFormat
		} else if a.output == formatJSON {
			return reason.Usage.New("--format and --output=json cannot be used together")
		}
		layout, err := template.New("status").Parse(format)
		if err != nil {
			return reason.Usage.New("--{flag} is not valid", "flag", "format").Because(err)
		}
		show := func() error { return showStatus(cmd.Context(), a, nodeName, layout, watch > 0) }
		switch {
		case watch < 0:
			return reason.Usage.New("--{flag} is not valid", "flag", "watch").WithFix("Pass one such as {example}.", "example", "5s")
		case watch > 0:
			return watchStatus(cmd.Context(), watch, show)
		}
		return show()
	})
	cmd.Long = a.text(
		"Shows whether a cluster works. The exit code adds 1 if the machine is not running, " +
			"2 if Kubernetes does not work, and 4 if the kubeconfig does not point at it.")
	cmd.Flags().StringVarP(&format, "format", "f", "", a.text("Go template for the output, over the fields that -o json shows"))
	cmd.Flags().DurationVarP(&watch, "watch", "w", 0, a.text("Print the status again at this interval, until you press Ctrl-C"))
	cmd.Flags().Lookup("watch").NoOptDefVal = "1s"
	a.nodeFlag(cmd, &nodeName, "n")
	cmd.Flags().Lookup("node").Usage = a.text("Name of the node (default: all)")
	return a.withOutput(cmd)
}

// watchStatus goes on whatever state the cluster is in. It ends if the cluster or the reader has gone.
func watchStatus(ctx context.Context, interval time.Duration, show func() error) error {
	for {
		if err := show(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(interval):
		}
	}
}

func showStatus(ctx context.Context, a *app, nodeName string, layout *template.Template, watching bool) error {
	cluster, err := a.cluster()
	if err != nil {
		return err
	}
	nodes := cluster.Profile.Nodes
	if nodeName != "" {
		node, err := cluster.Profile.Node(nodeName)
		if err != nil {
			return err
		}
		nodes = []state.Node{node}
	}
	statuses, problems := ops.Statuses(ctx, cluster, nodes)
	for _, problem := range problems {
		defer a.env.Report.Warn(problem)
	}
	return printStatuses(a, layout, statuses, watching)
}

func printStatuses(a *app, layout *template.Template, statuses []ops.Status, watching bool) error {
	var text strings.Builder
	code := 0
	for _, status := range statuses {
		if err := layout.Execute(&text, status); err != nil {
			return reason.Usage.New("--{flag} is not valid", "flag", "format").Because(err)
		}
		code |= statusCode(status)
	}
	// As in minikube, a lone node is not in a list.
	var err error
	if len(statuses) == 1 {
		err = printResult(a, statuses[0], text.String())
	} else {
		err = printResult(a, statuses, text.String())
	}
	if watching {
		return err
	}
	// The exit code is the answer even if nobody reads the text.
	return exitWith(code)
}

func statusCode(status ops.Status) (code int) {
	for bit, fine := range []bool{
		status.Host == ops.Running,
		status.Kubelet == ops.Running && (status.Worker || status.APIServer == ops.Running) && !status.Unserved,
		status.Worker || status.Kubeconfig == ops.Configured,
	} {
		if !fine {
			code |= 1 << bit
		}
	}
	return code
}
