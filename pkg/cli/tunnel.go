package cli

import (
	"net/netip"
	"strings"

	"github.com/spf13/cobra"

	"devk/pkg/internal/ops"
	"devk/pkg/internal/report/reason"
)

func tunnelCommand(a *app) *cobra.Command {
	var request ops.TunnelRequest
	var bind string
	var detach, stop bool
	cmd := a.command("tunnel", "Serve apps by name, and LoadBalancers at their ports, on this computer",
		func(cmd *cobra.Command, _ []string) (err error) {
			request.Address, err = netip.ParseAddr(strings.NewReplacer("*", "0.0.0.0", "localhost", "127.0.0.1").Replace(bind))
			switch {
			case err != nil:
				return reason.Usage.New("--{flag} is not valid", "flag", "bind-address").Because(err)
			case stop && detach:
				return reason.Usage.New("--detach turns the tunnel on, and --stop turns it off").WithFix("Pass only one of them.")
			case stop:
				return ops.StopTunnel(cmd.Context(), a.env, a.profile)
			case detach:
				return ops.DetachTunnel(cmd.Context(), a.env, a.profile, request)
			default:
				return ops.Tunnel(cmd.Context(), a.env, a.profile, request)
			}
		})
	flags := cmd.Flags()
	flags.BoolVarP(&detach, "detach", "d", false, a.text("Keep the tunnel on in the background, also after a restart"))
	flags.BoolVar(&stop, "stop", false, a.text("Turn the tunnel in the background off"))
	flags.Uint16Var(&request.Port, "port", 0, a.text("Port for the names, which is saved (default: the first that is free from 7080)"))
	flags.StringSliceVar(&request.Origins, "allow-origin", nil, a.text("Other sites whose pages may send requests, which are saved"))
	flags.StringVar(&bind, "bind-address", "127.0.0.1", a.text("Address at which LoadBalancers are served, or * for all"))
	cmd.AddCommand(tunnelAuthorityCommand(a))
	return a.withEvents(cmd)
}

func tunnelAuthorityCommand(a *app) *cobra.Command {
	return a.withOutput(a.command("ca", "Print the path of the certificate to trust for HTTPS", func(cmd *cobra.Command, _ []string) error {
		path, err := ops.TunnelAuthority(cmd.Context(), a.env)
		if err != nil {
			return err
		}
		return printResult(a, struct{ Path string }{path}, path+"\n")
	}))
}
