// Package hostagent runs what a cluster still needs of this computer once its start is over: serving images, relaying a
// proxy, forwarding a port and sharing folders. It knows how to keep jobs running, and nothing of what they do.
package hostagent

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"devk/pkg/driver"
	"devk/pkg/internal/sys/files"
)

// Kind says what a job does.
type Kind string

// The kinds of job.
const (
	Images   Kind = "images"
	Relay    Kind = "relay"
	Registry Kind = "registry"
	Mount    Kind = "mount"
	Port     Kind = "port"
	Tunnel   Kind = "tunnel"
	// Engine is the socket of `devk docker-env`.
	Engine Kind = "engine"
)

// Job is one thing that the agent does for as long as it is wanted.
type Job struct {
	Kind Kind `json:"kind"`
	// Listen is the address on this computer that the job serves, or a socket's path, and Target the one that it leads to.
	Listen string `json:"listen,omitempty"`
	Target string `json:"target,omitempty"`
	// Node is the one that has the port or the shared folder.
	Node  string       `json:"node,omitempty"`
	Mount driver.Mount `json:"mount,omitzero"`
	// Attempt gets a new value when a command finds that the job does not work, and so has it begin anew.
	Attempt string `json:"attempt,omitempty"`
}

// Is reports whether two jobs do the same thing.
func (j Job) Is(other Job) bool {
	other.Attempt = j.Attempt
	return j == other
}

func (j Job) String() string {
	if j.Kind == Mount {
		return "mount of " + j.Mount.Host + " on " + j.Node
	}
	return string(j.Kind) + " at " + j.Listen
}

// State is what an agent says of itself.
type State struct {
	// EnvDigest is a digest of what the agent has taken from its environment.
	EnvDigest string     `json:"surroundings"`
	Jobs      []JobState `json:"jobs"`
}

// JobState is a job that the agent runs or tries to.
type JobState struct {
	Job Job `json:"job"`
	// Failure is why the job last ended, until it has run again for a moment.
	Failure string `json:"failure,omitempty"`
}

// Agent serves one cluster. It holds nothing that it could not read again after a restart.
type Agent struct {
	Place Place
	// Wanted reads the jobs from the saved state. The agent ends when there are none.
	Wanted func() ([]Job, error)
	// Do runs a job until ctx ends. If it returns sooner, it is called again.
	Do        func(ctx context.Context, job Job) error
	EnvDigest string
	Log       *slog.Logger

	// syncing lets one caller at a time start and end jobs. mu guards running, and the failures in it.
	syncing, mu sync.Mutex
	running     []*worker
}

type worker struct {
	JobState
	stop  context.CancelFunc
	ended chan struct{}
}

// handOverTime is how long a job or an agent that is ending gets to free what its successor needs.
const handOverTime = 2 * time.Second

// Run returns when the last job is no longer wanted, when it is asked to end, or if the cluster has another agent.
func (a *Agent) Run(ctx context.Context) error {
	locking, cancel := context.WithTimeout(ctx, 2*handOverTime)
	defer cancel()
	unlock, err := files.Lock(locking, a.Place.lock(), "the host agent", nil)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil
	} else if err != nil {
		return err
	}
	defer unlock()
	ctx, end := context.WithCancel(ctx)
	defer end()
	closeSocket, err := a.serve(ctx, end)
	if err != nil {
		return err
	}
	defer closeSocket()
	a.Log.Info("the host agent began", "pid", os.Getpid())
	for tick := time.Tick(time.Second); a.sync(ctx); {
		select {
		case <-tick:
		case <-ctx.Done():
		}
	}
	a.Log.Info("the host agent ended")
	return nil
}

// sync runs just the jobs that are wanted, or none once ctx has ended. It reports whether the agent has reason to go on.
func (a *Agent) sync(ctx context.Context) (goOn bool) {
	a.syncing.Lock()
	defer a.syncing.Unlock()
	wanted, err := a.Wanted()
	if ctx.Err() != nil {
		wanted = nil
	} else if err != nil {
		// A record that cannot be read just now is no reason to cut the nodes off.
		a.Log.Warn("could not read the jobs", "error", err)
		return len(a.running) > 0
	}
	var staying, ending []*worker
	for _, w := range a.running {
		if slices.Contains(wanted, w.Job) {
			staying = append(staying, w)
		} else {
			w.stop()
			ending = append(ending, w)
		}
	}
	// A job whose node has been destroyed may hang for much longer.
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), handOverTime)
	defer cancel()
	for _, w := range ending {
		select {
		case <-w.ended:
		case <-patience.Done():
		}
	}
	for _, job := range wanted {
		if !slices.ContainsFunc(staying, func(w *worker) bool { return w.Job == job }) {
			staying = append(staying, a.start(ctx, job))
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.running = staying
	return len(staying) > 0
}

func (a *Agent) start(ctx context.Context, job Job) *worker {
	ctx, stop := context.WithCancel(ctx)
	w := &worker{JobState: JobState{Job: job}, stop: stop, ended: make(chan struct{})}
	a.Log.Info("began a job", "job", job.String())
	go func() {
		defer close(w.ended)
		pauses := backoff.NewExponentialBackOff(backoff.WithMaxInterval(3*time.Second), backoff.WithMaxElapsedTime(0))
		_ = backoff.Retry(func() error { return a.try(ctx, w) }, backoff.WithContext(pauses, ctx))
		a.Log.Info("ended a job", "job", job.String())
	}()
	return w
}

// try runs a job once, and notes why it has ended unless it was told to.
func (a *Agent) try(ctx context.Context, w *worker) error {
	note := func(failure string) (changed bool) {
		a.mu.Lock()
		defer a.mu.Unlock()
		changed, w.Failure = w.Failure != failure, failure
		return changed
	}
	settled := time.AfterFunc(time.Second, func() { note("") })
	err := a.Do(ctx, w.Job)
	if settled.Stop(); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err == nil {
		err = errors.New("it ended by itself")
	}
	// A failure that repeats is logged once.
	if note(err.Error()) {
		a.Log.Warn("a job failed, and is tried again", "job", w.Job.String(), "error", err)
	}
	return err
}

func (a *Agent) state() State {
	a.mu.Lock()
	defer a.mu.Unlock()
	state := State{EnvDigest: a.EnvDigest}
	for _, w := range a.running {
		state.Jobs = append(state.Jobs, w.JobState)
	}
	return state
}
