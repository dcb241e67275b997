package ops

import (
	"context"
	"strings"

	"devk/pkg/internal/live"
	"devk/pkg/internal/plan"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
)

// obtainConsent lists data that a command is about to destroy without having named it, and asks unless consent is given.
func obtainConsent(ctx context.Context, env live.Env, losses []string, given bool) error {
	refusal := live.Consent{All: given}.Check(losses)
	if refusal != nil && env.Confirm == nil {
		return refusal
	}
	for _, loss := range losses {
		env.Report.Info("This deletes {data}", "data", loss)
	}
	if refusal != nil && !env.Confirm(ctx, msg.New("Delete this data?")) {
		return refusal
	}
	return nil
}

// acceptLosses keeps nodes that have lost their disks from being made anew, and empty, unless the user agrees.
func acceptLosses(ctx context.Context, env live.Env, planned plan.Plan, given bool) error {
	if len(planned.Lost) == 0 {
		return nil
	}
	name := planned.Profile.Name
	pairs := []string{"nodes", strings.Join(planned.Lost, ", "), "name", name}
	refusal := reason.NeedsConsent.New("The disks of these nodes are gone, and the volumes on them: {nodes}", pairs...)
	if planned.LostObjects {
		refusal = reason.NeedsConsent.New("The disks of these nodes are gone, and the objects and volumes of the cluster {name}: {nodes}",
			pairs...)
	}
	refusal = refusal.WithFix("To make the nodes anew with no data, run: {command}", "command", "devk start -p "+name+" --delete-data")
	if !given && env.Confirm == nil {
		return refusal
	}
	env.Report.Say(refusal.Message)
	if !given && !env.Confirm(ctx, msg.New("Make these nodes anew, with no data?")) {
		return refusal
	}
	return nil
}
