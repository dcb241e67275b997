package live

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"path/filepath"
	"slices"
	"time"

	"devk/pkg/internal/hostagent"
	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
	"devk/pkg/internal/sys/files"
)

// Standing has the host agent's jobs that the user has turned on with a command of their own, and that no setting calls for.
// They end with a stop like any other, and the next start takes them up again.
type Standing struct {
	env     Env
	profile *state.Profile
	dir     string
	agent   HostAgent
}

// StandingOf returns the part of a cluster that remembers such jobs.
func StandingOf(c *Cluster) Standing {
	return Standing{env: c.Env, profile: c.Profile, dir: c.Dir(), agent: c.HostAgent()}
}

const standingTimeout = 30 * time.Second

func (s Standing) path() string { return filepath.Join(s.dir, "standing-jobs.json") }

// Jobs lists those that are turned on, whether or not the cluster runs.
func (s Standing) Jobs() ([]hostagent.Job, error) {
	jobs, err := files.ReadJSON[[]hostagent.Job](s.path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return jobs, err
}

func (s Standing) has(job hostagent.Job) bool {
	jobs, _ := s.Jobs()
	return slices.ContainsFunc(jobs, job.Is)
}

// Keep returns once a job runs. The caller holds the profile's lock.
func (s Standing) Keep(ctx context.Context, job hostagent.Job) error {
	if s.has(job) {
		return s.ensure(ctx, job)
	}
	if err := s.replace(job.Is, job); err != nil {
		return err
	}
	if err := s.ensure(ctx, job); err != nil {
		return errors.Join(err, s.replace(job.Is))
	}
	return nil
}

// Release ends the jobs of a kind for good. The caller holds the profile's lock.
func (s Standing) Release(ctx context.Context, kind hostagent.Kind) error {
	match := func(job hostagent.Job) bool { return job.Kind == kind }
	if err := s.replace(match); err != nil {
		return err
	}
	return s.agent.Drop(ctx, match)
}

func (s Standing) replace(match func(hostagent.Job) bool, added ...hostagent.Job) error {
	jobs, err := s.Jobs()
	if err != nil {
		s.env.Log.Warn("replaced a record of jobs that cannot be read", "error", err)
	}
	return files.WriteJSON(s.path(), append(slices.DeleteFunc(jobs, match), added...), 0o600)
}

// Resume gives the agent of a cluster that has been started its standing jobs again. The cluster is usable, so a failure is a warning.
func (s Standing) Resume(ctx context.Context) {
	jobs, err := s.Jobs()
	for _, job := range jobs {
		err = errors.Join(err, s.ensure(ctx, job))
	}
	if err != nil && ctx.Err() == nil {
		s.env.Report.Warn(reason.Unhealthy.New("The host agent does not do its jobs. Its log is {path}", "path", s.agent.LogPath()).
			Because(err).WithFix("Put right what it reports, then run the command again."))
	}
}

func (s Standing) ensure(ctx context.Context, job hostagent.Job) error {
	return s.agent.Ensure(ctx, Stretch(s.profile, standingTimeout), job, func(ctx context.Context) error {
		// Another program may be listening at the job's address.
		now, err := s.agent.place().State(ctx)
		if err == nil && !slices.ContainsFunc(now.Jobs, func(its hostagent.JobState) bool { return job.Is(its.Job) && its.Failure == "" }) {
			err = errors.New("the host agent does not run the job")
		}
		if err != nil {
			return err
		}
		return probe(ctx, job)
	})
}

// probe fails unless something listens at a job's address.
func probe(ctx context.Context, job hostagent.Job) error {
	if job.Kind != hostagent.Engine {
		return hostnet.ProbePort(ctx, job.Listen)
	}
	connection, err := new(net.Dialer).DialContext(ctx, "unix", job.Listen)
	if err != nil {
		return err
	}
	return connection.Close()
}
