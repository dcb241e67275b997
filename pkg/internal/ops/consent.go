package ops

import (
	"context"

	"devk/pkg/internal/live"
	"devk/pkg/internal/report/msg"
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
