package apply

import (
	"context"
	"time"

	"devk/pkg/driver"
	"devk/pkg/internal/artifact/kit"
	"devk/pkg/internal/plan"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/workload/addons"
)

func (r *Run) fetchKit(ctx context.Context, action plan.FetchKit) (err error) {
	if action.BuildImage {
		r.kits[action.Version], err = r.prepareImage(ctx, action.Version)
		return err
	}
	r.kits[action.Version], err = r.KitOf(ctx, action.Version)
	if fetcher, ok := r.Driver.(driver.Fetcher); ok && err == nil && action.ForDriver {
		return fetcher.Fetch(ctx, r.kits[action.Version])
	}
	return err
}

// prepareImage gets a kit and has the driver build its image. If that finds a
// damaged file in the cache, the file is fetched again.
func (r *Run) prepareImage(ctx context.Context, version string) (*kit.Kit, error) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		found, err := r.KitOf(ctx, version)
		if err != nil {
			return found, err
		}
		if err = r.buildImage(ctx, found, version); !reason.CacheDamaged.Is(err) || attempt == attempts {
			return found, err
		}
		r.Env.Report.Warn(reason.Of(err).WithFix("devk is fetching it again."))
	}
}

func (r *Run) buildImage(ctx context.Context, kit driver.Kit, version string) error {
	if built, err := r.Driver.HasImage(ctx, kit); built || err != nil {
		return err
	}
	unlock, err := r.Env.Cache("").Lock(ctx, r.Profile.Driver+" image "+kit.ID())
	if err != nil {
		return err
	}
	defer unlock()
	if built, err := r.Driver.HasImage(ctx, kit); built || err != nil {
		return err
	}
	message := msg.New("Building the node image for {version}, once only", "version", version)
	return r.Env.Report.Step("image", message, func() error { return r.Driver.BuildImage(ctx, kit) })
}

// fetchAddon gives an optional addon little time, so that it is never the reason why a
// start needs the network. The next start goes on with its download.
func (r *Run) fetchAddon(ctx context.Context, action plan.FetchAddon) error {
	const patience = 10 * time.Second
	addon, known := addons.Lookup(action.Name)
	if !known {
		return nil
	}
	attempt := ctx
	if action.Optional && !r.options.Patient {
		var cancel context.CancelFunc
		attempt, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	_, err := r.FetchAddon(attempt, addon)
	if err == nil || !action.Optional || ctx.Err() != nil {
		return err
	}
	r.Env.Report.Warn(reason.AddonNotCached.New("The addon {name} is not in the cache", "name", addon.Name).Because(err))
	return nil
}
