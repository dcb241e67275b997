package ops

import (
	"context"
	"errors"
	"time"

	"devk/pkg/config"
	"devk/pkg/internal/live"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
)

// CleanUpTimeout bounds the removal of a throwaway cluster, when a signal no longer stops devk.
const CleanUpTimeout = 3 * time.Minute

// Lease is this process's hold on a throwaway cluster. Once the lease is released or the
// process ends, a later command deletes the cluster, unless Keep has made it an ordinary one.
type Lease struct {
	Name string
	// Pool and Config are set for a spare. They are the key of its pool, and what it was started with.
	Pool    string
	Config  config.Cluster
	Release func()
	// id goes into the profile of the cluster that a start creates under this lease. A spare has a mark in its pool instead.
	id string
}

// NewLease returns the lease for a cluster that is yet to be created, by a start that has it in its Options.
func NewLease(ctx context.Context, env live.Env, name string) (*Lease, error) {
	if err := state.CheckName(name); err != nil {
		return nil, err
	}
	deleteAbandoned(ctx, env, "")
	id := ThrowawayName("lease")
	release, err := env.Profiles.TryLease(id)
	return &Lease{Name: name, Release: release, id: id}, err
}

// Owns tells the cluster that was made under this lease from another one of the same name. No spare's name is used twice.
func (l *Lease) Owns(profile *state.Profile) bool { return l.Pool != "" || profile.Lease == l.id }

// Delete removes the lease's cluster, even if ctx has ended. It leaves alone a cluster that another command has made.
func (l *Lease) Delete(ctx context.Context, env live.Env) error {
	after, cancel := context.WithTimeout(context.WithoutCancel(ctx), CleanUpTimeout)
	defer cancel()
	if l.Pool != "" {
		return Delete(after, env, l.Name, false)
	}
	return deleteIf(after, env, l.Name, l.Owns)
}

// Keep makes the lease's cluster an ordinary one, even if ctx has ended.
func (l *Lease) Keep(ctx context.Context, env live.Env) error {
	defer letComeBack(context.WithoutCancel(ctx), env, l.Name)
	if l.Pool != "" {
		return env.Profiles.Unmark(l.Name)
	}
	unlock, err := env.Profiles.Lock(context.WithoutCancel(ctx), l.Name, env.Report)
	if err != nil {
		return err
	}
	defer unlock()
	return endLease(env, l.Name, l.Owns)
}

// letComeBack has the running nodes of a cluster that is no longer a throwaway one return after a reboot. The next start does that too.
func letComeBack(ctx context.Context, env live.Env, name string) {
	ctx, cancel := context.WithTimeout(ctx, CleanUpTimeout)
	defer cancel()
	c, err := env.Open(name)
	if err != nil || !c.Driver.Traits().RestartsMachines {
		return
	}
	for _, node := range c.Profile.Nodes {
		if machine, _, down := c.Nodes().Running(ctx, node.Name); down == nil {
			env.Log.Debug("gave a node its policy for restarts", "name", node.Name, "error", c.Driver.Start(ctx, machine))
		}
	}
}

// endLease makes a throwaway cluster an ordinary one if its profile matches. The caller holds the profile's lock.
func endLease(env live.Env, name string, matches func(*state.Profile) bool) error {
	saved, err := env.Profiles.Load(name)
	if reason.NotFound.Is(err) || err == nil && !matches(saved) {
		return nil
	} else if err != nil {
		return err
	}
	saved.Lease = ""
	return env.Profiles.Save(saved)
}

// isAbandoned returns a test for throwaway clusters whose process has ended. A lease that cannot be looked at counts as held.
func isAbandoned(env live.Env) func(*state.Profile) bool {
	return func(profile *state.Profile) bool {
		if profile.Lease == "" {
			return false
		}
		held, err := env.Profiles.LeaseIsHeld(profile.Lease)
		return err == nil && !held
	}
}

// deleteAbandoned removes the throwaway clusters whose process has ended, but for the one that is spared.
// The running command is about something else, so a failure is only a warning.
func deleteAbandoned(ctx context.Context, env live.Env, spared string) {
	names, err := env.Profiles.Names()
	for _, name := range names {
		c, unread := env.Open(name)
		if name == spared || unread != nil || !isAbandoned(env)(c.Profile) || !c.Location().IsHere(ctx) {
			continue
		}
		env.Report.Info("The cluster {name} was made for a command that has ended", "name", name)
		err = errors.Join(err, deleteIf(ctx, env, name, isAbandoned(env)))
	}
	if err != nil && ctx.Err() == nil {
		env.Report.Warn(reason.Of(err))
	}
}
