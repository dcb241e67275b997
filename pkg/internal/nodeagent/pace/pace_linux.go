// Package pace starts the controller manager and the scheduler at the moment when a new API server is healthy. Left to themselves,
// the one asks only once a second, and the other backs off after each refusal. Both would also take CPU from the API server.
package pace

import (
	"context"
	"errors"
	"slices"
	"time"

	"devk/pkg/internal/nodeagent/api"
	"devk/pkg/internal/nodeagent/procs"
	"devk/pkg/internal/nodeagent/spec"
)

const (
	hold = procs.Hold("/run/devk/paced")
	// beat is shorter than either program takes to reach its first request.
	beat = 25 * time.Millisecond
	// patience ends the job where the API server never becomes healthy.
	patience = time.Minute
)

// Run stops each of the two programs as it appears, until the API server is healthy. It leaves alone those that ran before it.
func Run(ctx context.Context, client *api.Client, _ spec.Config) (err error) {
	earlier, err := followers()
	if err := errors.Join(err, hold.Release()); err != nil || len(earlier) > 0 {
		return err
	}
	defer func() { err = errors.Join(err, hold.Release()) }()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	waiting := make(chan struct{})
	go func() {
		defer cancel()
		// Each question costs the API server CPU, so none is asked until a program waits for the answer.
		select {
		case <-waiting:
		case <-ctx.Done():
		}
		for ctx.Err() == nil && client.Healthy(ctx) != nil {
			time.Sleep(2 * beat)
		}
	}()
	for seen := 0; seen < 2 && ctx.Err() == nil; time.Sleep(beat) {
		found, err := followers()
		if err == nil {
			_, err = hold.Add(found)
		}
		if err != nil {
			return err
		}
		if seen == 0 && len(found) > 0 {
			close(waiting)
		}
		seen = max(seen, len(found))
	}
	<-ctx.Done()
	return nil
}

func followers() ([]procs.Process, error) {
	all, err := procs.List()
	return slices.DeleteFunc(all, func(p procs.Process) bool { return p.Name != "kube-controller" && p.Name != "kube-scheduler" }), err
}
