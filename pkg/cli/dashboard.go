package cli

import (
	"github.com/spf13/cobra"

	"devk/pkg/internal/apply"
	"devk/pkg/internal/ops"
)

func dashboardCommand(a *app) *cobra.Command {
	var request ops.DashboardRequest
	var printOnly bool
	cmd := a.command("dashboard", "Open the cluster's dashboard in the browser, logged in", func(cmd *cobra.Command, _ []string) error {
		served, err := ops.OpenDashboard(cmd.Context(), a.env, a.profile, request)
		if err != nil {
			return err
		}
		defer served.Close()
		if !printOnly && a.output != formatJSON {
			openInBrowser(cmd.Context(), served.OneTimeURL)
		}
		if err := printResult(a, struct{ URL string }{served.URL}, served.URL+"\n"); err != nil {
			return err
		}
		a.env.Report.Info("This lasts until you press Ctrl-C")
		<-cmd.Context().Done()
		return nil
	})
	cmd.Flags().BoolVar(&printOnly, "url", false, a.text("Print the URL and open no browser"))
	cmd.Flags().Uint16Var(&request.Port, "port", 0, a.text("Port of 127.0.0.1 to serve on, or 0 for any"))
	cmd.Flags().DurationVar(&request.Timeout, "wait-timeout", apply.DefaultWaitTimeout, a.text("How long to wait"))
	return a.withOutput(cmd)
}
