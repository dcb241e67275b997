package cli

import "github.com/spf13/cobra"

func (a *app) ipCommand() *cobra.Command {
	var node string
	cmd := a.command("ip", "Print a node's IP address", func(cmd *cobra.Command, _ []string) error {
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		ip, err := cluster.IP(cmd.Context(), node)
		if err != nil {
			return err
		}
		return printResult(a, struct{ IP string }{ip.String()}, ip.String()+"\n")
	})
	a.nodeFlag(cmd, &node, "n")
	return a.withOutput(cmd)
}
