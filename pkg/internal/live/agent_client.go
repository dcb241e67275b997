package live

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"devk/pkg/internal/hostagent"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
	"devk/pkg/internal/sys/files"
	"devk/pkg/internal/sys/parallel"
)

// Ensure returns once check passes, and gives the agent the job if that is what it takes. The caller holds the profile's lock.
func (h HostAgent) Ensure(ctx context.Context, timeout time.Duration, job hostagent.Job, check func(context.Context) error) error {
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if check(waiting) == nil {
		return nil
	}
	job.Attempt = rand.Text()
	if err := h.record(waiting, job.Is, job); err != nil {
		return err
	}
	var launched time.Time
	var renewal sync.Once
	err := kube.Retry(waiting, func() error {
		state, away := h.place().Sync(waiting)
		// An agent that was ending may have held its successor off, so one launch is not always enough.
		if away != nil && waiting.Err() == nil && time.Since(launched) > 5*time.Second {
			launched = time.Now()
			if err := h.launch(ctx); err != nil {
				return backoff.Permanent(err)
			}
		}
		if away != nil {
			return fmt.Errorf("%w; its log is %s", away, h.LogPath())
		}
		if i := slices.IndexFunc(state.Jobs, func(its hostagent.JobState) bool { return its.Job == job && its.Failure != "" }); i >= 0 {
			return backoff.Permanent(errors.New(state.Jobs[i].Failure))
		}
		// The agent of an older devk passes over a job of a kind that it does not know.
		if !slices.ContainsFunc(state.Jobs, func(its hostagent.JobState) bool { return its.Job == job }) {
			renewal.Do(func() { h.Renew(waiting) })
		}
		return check(waiting)
	})
	if err != nil {
		h.env.Log.Debug("took back a job that does not work", "job", job.String(), "error", h.Drop(context.WithoutCancel(ctx), job.Is))
	}
	return err
}

func (h HostAgent) launch(ctx context.Context) error {
	if h.env.LaunchAgent != nil {
		return h.env.LaunchAgent(ctx, h.name)
	}
	go func() {
		if err := h.Run(context.WithoutCancel(ctx)); err != nil {
			h.env.Log.Warn("the host agent failed", "error", err)
		}
	}()
	return nil
}

// reviveTimeout bounds the wait of a command for an agent that it has brought back.
const reviveTimeout = 5 * time.Second

// Revive starts the agent of a running cluster again if it has jobs, and both it and its parent are gone.
// With wait, it returns once the agent has begun its jobs. It takes no lock of the profile's, and changes no job.
func (h HostAgent) Revive(ctx context.Context, wait bool) error {
	// Nearly every command comes by here, so the cheapest looks come first.
	if _, err := os.Stat(h.jobsPath()); errors.Is(err, os.ErrNotExist) || h.place().IsTaken() {
		return nil
	}
	jobs, err := h.Jobs()
	if len(jobs) == 0 || hostagent.IsSupervised(h.LogPath()) || !h.clusterRuns(ctx, jobs) {
		return err
	}
	h.env.Report.Info("The host agent had ended, and is started again. Its log is {path}", "path", h.LogPath())
	if err := h.launch(ctx); err != nil || !wait {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, reviveTimeout)
	defer cancel()
	return kube.Retry(ctx, func() error {
		if _, err := h.place().Sync(ctx); err != nil {
			return err
		}
		// A job that has begun may have yet to listen.
		return parallel.Each(ctx, jobs, func(ctx context.Context, job hostagent.Job) error {
			if job.Listen == "" {
				return nil
			}
			return probe(ctx, job)
		})
	})
}

// clusterRuns is false after a reboot of this computer, which leaves the jobs on record until the next start.
func (h HostAgent) clusterRuns(ctx context.Context, jobs []hostagent.Job) bool {
	c, err := h.env.Open(h.name)
	if err != nil || c.Profile.APIAddress == "" {
		return false
	}
	// The API server's port says nothing if the agent itself has to serve it.
	if i := slices.IndexFunc(jobs, func(job hostagent.Job) bool { return job.Listen == c.Profile.APIAddress }); i >= 0 {
		_, _, err := c.Nodes().Running(ctx, jobs[i].Node)
		return err == nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return hostnet.ProbePort(ctx, c.Profile.APIAddress) == nil
}

// Drop takes the jobs that match away from the agent, which ends if they were its last.
func (h HostAgent) Drop(ctx context.Context, match func(hostagent.Job) bool) error {
	if jobs, err := h.recorded(); err == nil && !slices.ContainsFunc(jobs, match) {
		return nil
	}
	if err := h.record(ctx, match); err != nil {
		return err
	}
	_, away := h.place().Sync(ctx)
	h.env.Log.Debug("told the host agent of its jobs", "error", away)
	return nil
}

// DropAll takes all jobs away. It writes nothing, so that it works on a full disk.
func (h HostAgent) DropAll(ctx context.Context) error {
	if err := os.Remove(h.jobsPath()); errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("ending the host agent's jobs: %w", err)
	}
	_, away := h.place().Sync(ctx)
	h.env.Log.Debug("dismissed the host agent", "error", away)
	return nil
}

// record replaces the jobs that match with others, and leaves out those that are no longer called for.
func (h HostAgent) record(ctx context.Context, match func(hostagent.Job) bool, added ...hostagent.Job) error {
	// The actions of one command add their jobs side by side.
	unlock, err := files.Lock(ctx, h.env.lockPath(h.name, "jobs"), "the host agent's jobs", nil)
	if err != nil {
		return err
	}
	defer unlock()
	jobs, err := h.Jobs()
	if err != nil {
		h.env.Log.Warn("replaced a record of jobs that cannot be read", "error", err)
	}
	return files.WriteJSON(h.jobsPath(), append(slices.DeleteFunc(jobs, match), added...), 0o600)
}

// Renew ends an agent that has another proxy, cache or engine than this process, so that the next job gets a new one.
// An agent that shares folders stays, since pods would lose those.
func (h HostAgent) Renew(ctx context.Context) {
	state, away := h.place().State(ctx)
	switch {
	case away != nil || state.EnvDigest == h.envDigest():
	case slices.ContainsFunc(state.Jobs, func(its hostagent.JobState) bool { return its.Job.Kind == hostagent.Mount }):
		h.env.Report.Info("The host agent shares folders with the nodes, so it keeps its proxy and engine until the cluster stops")
	default:
		_, err := h.place().End(ctx)
		h.env.Log.Debug("ended a host agent with another environment", "error", err)
	}
}

// Health is how a cluster's host agent is doing.
type Health struct {
	// Wanted is false if the agent has no job, and so does not run.
	Wanted, Answers bool
	// Problem is nil if every job runs. Minor is true if only the cache of pulled layers is lost to it.
	Problem *reason.Error
	Minor   bool
}

// Health asks the host agent of a cluster with this spec, and changes nothing.
func (h HostAgent) Health(ctx context.Context, spec state.Spec) Health {
	jobs, err := h.Jobs()
	if err == nil && len(jobs) == 0 {
		return Health{}
	}
	health, unserved := Health{Wanted: true}, jobs
	if err == nil {
		var state hostagent.State
		if state, err = h.place().State(ctx); err == nil {
			health.Answers, unserved = true, nil
		}
		for _, its := range state.Jobs {
			if its.Failure != "" {
				unserved, err = append(unserved, its.Job), errors.Join(err, fmt.Errorf("%s: %s", its.Job, its.Failure))
			}
		}
	}
	if err != nil {
		health.Minor = !spec.NeedsImageServer() &&
			!slices.ContainsFunc(unserved, func(job hostagent.Job) bool { return job.Kind != hostagent.Images })
		health.Problem = reason.Unhealthy.New("The host agent does not do its jobs. Its log is {path}", "path", h.LogPath()).Because(err).
			WithFix("Run: {command}", "command", "devk start -p "+h.name)
	}
	return health
}
