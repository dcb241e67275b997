package cli

import (
	"strings"
	"text/template"

	"github.com/spf13/cobra"

	"devk/pkg/internal/lifecycle"
	"devk/pkg/internal/reason"
)

// Scripts read these lines, so they are not translated.
const statusFormat = `{{.Name}}
type: Control Plane
host: {{.Host}}
kubelet: {{.Kubelet}}
apiserver: {{.APIServer}}
kubeconfig: {{.Kubeconfig}}

`

func (a *app) statusCommand() *cobra.Command {
	var nodeName, format string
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
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		node, err := cluster.Profile.Node(nodeName)
		if err != nil {
			return err
		}
		status, problem := cluster.NodeStatus(cmd.Context(), node)
		var text strings.Builder
		if err := layout.Execute(&text, status); err != nil {
			return reason.Usage.New("--{flag} is not valid", "flag", "format").Because(err)
		}
		// The exit code is the answer even if nobody reads the text.
		_ = printResult(a, status, text.String())
		if problem != nil {
			a.env.Report.Warn(problem)
		}
		return exitWith(statusCode(status))
	})
	cmd.Long = a.text("Shows whether a cluster is running. The exit code adds 1 if the machine is not running, 2 if Kubernetes is not, and 4 if the kubeconfig does not point at it.")
	cmd.Flags().StringVarP(&format, "format", "f", "", a.text("Go template for the output, over the fields that -o json shows"))
	a.nodeFlag(cmd, &nodeName, "n")
	return a.withOutput(cmd)
}

func statusCode(status lifecycle.Status) (code int) {
	for bit, fine := range []bool{
		status.Host == lifecycle.Running,
		status.Kubelet == lifecycle.Running && status.APIServer == lifecycle.Running,
		status.Kubeconfig == lifecycle.Configured,
	} {
		if !fine {
			code |= 1 << bit
		}
	}
	return code
}
