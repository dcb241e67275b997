// Package ops has one function for each thing that a command does to a cluster. start.go is the place to begin.
package ops

import (
	"context"
	"errors"
	"slices"

	"devk/pkg/config"
	"devk/pkg/internal/apply"
	"devk/pkg/internal/kube/ready"
	"devk/pkg/internal/live"
	"devk/pkg/internal/plan"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
)

// Options are the options of any command that goes by a plan.
type Options struct {
	apply.Options
	// DryRun prints the plan, and changes nothing.
	DryRun bool
	// Force goes on even if a node or its host does not answer or will not drain.
	Force bool
	// DeleteData is consent to lose the data of nodes and objects that have left a file or a folder.
	DeleteData bool
	// OnlyNew fails with ErrExists for a cluster that has a profile.
	OnlyNew bool
	// Lease makes the cluster that is created a throwaway one. It implies OnlyNew.
	Lease *Lease
}

func (o Options) onlyNew() bool { return o.OnlyNew || o.Lease != nil }

// awaits sums the conditions to wait for up, as far as a plan depends on them.
func (o Options) awaits() plan.Awaited {
	skipped := func(condition ready.Condition) bool { return !slices.Contains(o.Wait, condition) }
	switch {
	case skipped(ready.APIServer):
		return plan.AwaitsNothing
	case slices.ContainsFunc(ready.Usable(), skipped):
		return plan.AwaitsAPIServer
	default:
		return plan.AwaitsUsable
	}
}

// ErrExists is the failure of OnlyNew.
var ErrExists = errors.New("the cluster exists")

// Start makes a cluster match a configuration, and creates it if there is none. What the
// configuration leaves out stays as it is. The cluster is nil if the start failed before it changed anything.
func Start(ctx context.Context, env live.Env, name string, given config.Cluster, options Options) (*live.Cluster, error) {
	first, err := loadGoal(env, name, options, starting(env, name, given))
	if err != nil {
		return nil, err
	}
	switch saved := first.Saved; {
	case needsOrigin(env, first):
		return startFrom(ctx, env, name, given, options, first.Wanted, saved != nil && saved.FromSetUp)
	case saved == nil && first.Wanted.HasSetUp() && !options.DryRun:
		return startWithSetUp(ctx, env, name, given, options)
	case saved != nil && given.From != nil && *given.From != "" && !sameOrigin(env, saved, given):
		env.Report.Info("The cluster {name} exists, so it is not created from the snapshot", "name", name)
	}
	return start(ctx, env, name, given, options, nil)
}

func start(
	ctx context.Context, env live.Env, name string, given config.Cluster, options Options, from *origin,
) (_ *live.Cluster, err error) {
	if given, options.Bundle, err = openBundle(ctx, env, name, given); err != nil {
		return nil, err
	}
	c := starting(env, name, given)
	if plain := c.goal; from != nil {
		options.FetchOrigin = from.fetch
		c.goal = func(saved *state.Profile) (plan.Goal, error) {
			goal, err := plain(saved)
			if err != nil {
				return goal, err
			}
			return from.goal(goal)
		}
	}
	cluster, err := perform(ctx, env, name, options, c)
	if err == nil && !options.DryRun {
		live.StandingOf(cluster).Resume(ctx)
	}
	return cluster, err
}

func starting(env live.Env, name string, given config.Cluster) command {
	return command{plan: plan.Converge, goal: func(saved *state.Profile) (plan.Goal, error) { return startGoal(env, name, saved, given) }}
}

func startGoal(env live.Env, name string, saved *state.Profile, c config.Cluster) (_ plan.Goal, err error) {
	if saved == nil {
		if c, err = env.Settings().ForNewCluster(env.Profiles, c); err != nil {
			return plan.Goal{}, err
		}
	}
	if c, err = env.Settings().Resolve(c); err != nil {
		return plan.Goal{}, err
	}
	goal, err := plan.ForStart(saved, name, env.Profiles.Owner(), c)
	if err == nil && saved == nil {
		err = withoutDeclined(env, goal.Wanted, c)
	}
	return goal, err
}

// command is how one command gets from a saved profile, which may be nil, to a plan.
type command struct {
	goal func(saved *state.Profile) (plan.Goal, error)
	plan func(plan.Goal, plan.Observations) (plan.Plan, error)
}

// perform carries a command out while no other can change the cluster.
func perform(ctx context.Context, env live.Env, name string, options Options, c command) (*live.Cluster, error) {
	// Bad input is refused before even the lock is made.
	goal, err := loadGoal(env, name, options, c)
	if err != nil {
		return nil, err
	}
	starts := goal.TakesSettings && !options.DryRun
	// Taking a lease has done this a moment ago.
	if starts && options.Lease == nil {
		deleteAbandoned(ctx, env, name)
	}
	unlock, err := env.Profiles.Lock(ctx, name, env.Report)
	if err != nil {
		return nil, err
	}
	defer unlock()
	// Another command may have created the cluster while this one waited for the lock.
	if _, err := env.Profiles.Load(name); err == nil && options.onlyNew() {
		return nil, ErrExists
	}
	if starts {
		// The user has asked for this cluster by name, so no later command may take it for an abandoned one.
		if err := endLease(env, name, isAbandoned(env)); err != nil {
			return nil, err
		}
	}
	if !options.DryRun {
		if err := afterInterruption(ctx, env, name, goal.TakesSettings); err != nil {
			return nil, err
		}
	}

	cluster, err := planAndApply(ctx, env, name, options, c)
	if errors.Is(err, errRiskUnknown) {
		// Only a cluster that runs can say what data would go, so it is first started as it is.
		if cluster, err = planAndApply(ctx, env, name, untilAPIServes(options), nonDestructive(c)); err == nil {
			cluster, err = planAndApply(ctx, env, name, options, c)
		}
	}
	if err != nil && cluster != nil && !options.DryRun {
		return cluster, revertSettings(ctx, cluster, options, err)
	}
	return cluster, err
}

// planAndApply observes, decides, asks, and only then acts.
func planAndApply(ctx context.Context, env live.Env, name string, options Options, c command) (*live.Cluster, error) {
	var planned plan.Plan
	var cluster *live.Cluster
	var run *apply.Run
	if err := env.Report.Span("plan", func() error {
		goal, err := loadGoal(env, name, options, c)
		if err != nil {
			return err
		}
		var seen plan.Observations
		if cluster, seen, err = observe(ctx, env, goal); err != nil {
			return err
		}
		if planned, err = c.plan(goal, seen); err != nil {
			return err
		}
		run = apply.New(cluster, planned, options.Options)
		return run.Check(ctx)
	}); err != nil {
		return nil, err
	}

	switch {
	case options.DryRun:
		announce(env, planned)
		describe(env, planned)
		return cluster, nil
	case planned.RiskUnknown:
		return nil, errRiskUnknown
	}
	if err := acceptLosses(ctx, env, planned, options.DeleteData); err != nil {
		return nil, err
	}
	if err := obtainConsent(ctx, env, planned.Steps.Destroys(), options.DeleteData); err != nil {
		return nil, err
	}
	announce(env, planned)
	noteArch(cluster, planned.Host.Arch)
	return cluster, cluster.Secrets().Screen(ctx, run.Execute(ctx))
}

var errRiskUnknown = errors.New("no API server answers, so devk cannot tell what data would go")

func loadGoal(env live.Env, name string, options Options, c command) (plan.Goal, error) {
	if err := state.CheckName(name); err != nil {
		return plan.Goal{}, err
	}
	if err := refuseSpare(env, name); err != nil {
		return plan.Goal{}, err
	}
	if options.WaitTimeout < 0 {
		return plan.Goal{}, reason.Usage.New("--wait-timeout is negative").WithFix("Pass a time such as 90s or 10m.")
	}
	saved, err := env.Profiles.Load(name)
	if err != nil && !reason.NotFound.Is(err) {
		return plan.Goal{}, err
	}
	if options.onlyNew() && saved != nil {
		return plan.Goal{}, ErrExists
	}
	goal, err := c.goal(saved)
	goal.Force, goal.DeleteData, goal.Awaits = options.Force, options.DeleteData, options.awaits()
	if err == nil && options.Lease != nil {
		goal.Wanted.Lease = options.Lease.id
	}
	return goal, err
}

func nonDestructive(c command) command {
	return command{plan: c.plan, goal: func(saved *state.Profile) (plan.Goal, error) {
		goal, err := c.goal(saved)
		if err != nil {
			return goal, err
		}
		return goal.NonDestructive(), nil
	}}
}

func untilAPIServes(options Options) Options {
	options.Wait = []ready.Condition{ready.APIServer}
	return options
}

// revertSettings puts the last tuning that worked back if the failure may be the new one's doing.
func revertSettings(ctx context.Context, cluster *live.Cluster, options Options, failure error) error {
	env := cluster.Env
	suspects := []reason.ID{reason.ComponentCrashed, reason.WaitTimeout, reason.Bootstrap, reason.Provision, reason.DriverFailed}
	if ctx.Err() != nil || cluster.Profile.LastGood == nil || !slices.Contains(suspects, reason.Of(failure).ID) {
		return failure
	}
	env.Report.Info("The cluster does not work with the new settings. Putting the last ones that worked back")
	_, err := planAndApply(ctx, env, cluster.Profile.Name,
		adjusting(Options{Force: options.Force}), command{goal: plan.ForRevert, plan: plan.Converge})
	if err != nil {
		env.Report.Warn(reason.Of(err))
		return failure
	}
	return reason.Of(failure).WithFix("The cluster runs again with the settings that it had. Correct the new ones, and start again.")
}
