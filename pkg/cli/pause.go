package cli

import (
	"strconv"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"devk/pkg/internal/ops"
	"devk/pkg/internal/report/reason"
)

func (a *app) pauseCommand() *cobra.Command {
	var namespaces []string
	var all bool
	cmd := a.command("pause", "Freeze Kubernetes, so that it uses no CPU", func(cmd *cobra.Command, _ []string) error {
		for _, namespace := range namespaces {
			if len(validation.IsDNS1123Label(namespace)) > 0 {
				return reason.Usage.New("\"{name}\" is not the name of a namespace", "name", namespace)
			}
		}
		if all {
			namespaces = nil
		}
		count, err := ops.Pause(cmd.Context(), a.env, a.profile, namespaces)
		if err == nil {
			a.env.Report.Info("Containers paused: {count}", "count", strconv.Itoa(count))
		}
		return err
	})
	cmd.Flags().StringSliceVarP(&namespaces, "namespaces", "n", []string{"kube-system"}, a.text("Namespaces whose containers to freeze"))
	cmd.Flags().BoolVarP(&all, "all-namespaces", "A", false, a.text("Act on every namespace"))
	return a.withEvents(cmd)
}

func (a *app) unpauseCommand() *cobra.Command {
	cmd := a.command("unpause", "Let all that was paused run again", func(cmd *cobra.Command, _ []string) error {
		count, err := ops.Unpause(cmd.Context(), a.env, a.profile)
		if err == nil {
			a.env.Report.Info("Containers unpaused: {count}", "count", strconv.Itoa(count))
		}
		return err
	})
	cmd.Flags().BoolP("all-namespaces", "A", true, a.text("Act on every namespace"))
	return a.withEvents(cmd)
}
