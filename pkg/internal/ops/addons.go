package ops

import (
	"context"
	"time"

	"devk/pkg/internal/apply"
	"devk/pkg/internal/live"
	"devk/pkg/internal/plan"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
	"devk/pkg/internal/workload/addons"
)

// AddonRequest is one run of `devk addons enable` or `disable`.
type AddonRequest struct {
	Enable bool
	// DeleteData is consent to lose data that goes with the objects that are removed.
	DeleteData bool
	Timeout    time.Duration
}

// SetAddon enables or disables an addon of a running cluster, and returns when that has taken effect.
// Unlike the commands that go through perform, it finishes no interrupted command and reverts no setting.
func SetAddon(ctx context.Context, env live.Env, name string, addon addons.Addon, request AddonRequest) error {
	// A name with no profile should leave no lock file behind.
	opened, err := env.Open(name)
	if reason.NotFound.Is(err) {
		if saved, err := declineAddon(ctx, env, name, addon.Name, !request.Enable); saved || err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	unlock, err := env.Profiles.Lock(ctx, name, env.Report)
	if err != nil {
		return err
	}
	defer unlock()
	options := adjusting(Options{DeleteData: request.DeleteData, Options: apply.Options{WaitTimeout: request.Timeout}})
	changed, err := planAndApply(ctx, env, name, options, onExisting(name, command{
		goal: func(saved *state.Profile) (plan.Goal, error) {
			return plan.WithAddon(saved, addon.Name, request.Enable), nil
		},
		plan: plan.ForAddon,
	}))
	if changed == nil {
		// The search for the addon's data may have failed with the cluster's own words.
		return opened.Secrets().Screen(ctx, err)
	}
	return err
}
