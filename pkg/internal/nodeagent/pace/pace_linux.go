// Package pace starts the controller manager and the scheduler at the moment when a new API server is healthy. Left to themselves,
// the one asks only once a second, and the other backs off after each refusal. Both would also take CPU from the API server.
// It also spares the kubelet the refusals that it would back off from.
package pace

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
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
func Run(ctx context.Context, client *api.Client, config spec.Config) (err error) {
	earlier, err := procs.List()
	if err := errors.Join(err, hold.Release()); err != nil || slices.ContainsFunc(earlier, follows) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	podsBegin, followerWaits := make(chan struct{}), make(chan struct{})
	var watcher sync.WaitGroup
	defer func() {
		cancel()
		err = errors.Join(err, hold.Release())
		watcher.Wait()
	}()
	watcher.Go(func() {
		defer cancel()
		// After a restart, the kubelet begins no pod while it waits for an answer, so it has to be refused until then.
		select {
		case <-podsBegin:
			awaitListener(ctx, client, config.API.Address)
		case <-followerWaits:
		case <-ctx.Done():
		}
		// Each question costs the API server CPU, so none is asked until a program waits for the answer.
		for happens(ctx, followerWaits) && client.Healthy(ctx) != nil {
			time.Sleep(2 * beat)
		}
	})
	for seen, begun := 0, false; seen < 2 && ctx.Err() == nil; time.Sleep(beat) {
		all, err := procs.List()
		if !begun && staticPodsBegin(all) {
			begun = true
			close(podsBegin)
		}
		followers := slices.DeleteFunc(all, func(p procs.Process) bool { return !follows(p) })
		if err == nil {
			_, err = hold.Add(followers)
		}
		if err != nil {
			return err
		}
		if seen == 0 && len(followers) > 0 {
			close(followerWaits)
		}
		seen = max(seen, len(followers))
	}
	<-ctx.Done()
	return nil
}

// staticPodsBegin reports whether containerd has as many shims for pods as the node has static pods.
func staticPodsBegin(all []procs.Process) bool {
	shims := 0
	for _, process := range all {
		if process.Name == "containerd-shim" {
			// A process that has ended meanwhile has no arguments, and does not count.
			arguments, _ := os.ReadFile(process.Path("cmdline"))
			if runsPod(strings.Split(string(arguments), "\x00")) {
				shims++
			}
		}
	}
	if shims == 0 {
		return false
	}
	// The pattern is well formed.
	manifests, _ := filepath.Glob("/etc/kubernetes/manifests/*.yaml")
	return shims >= len(manifests)
}

// runsPod tells a pod's shim from one of Docker's, and from the short runs that start a shim or clean up after the last boot.
func runsPod(arguments []string) bool {
	return slices.Contains(arguments, "k8s.io") && slices.Contains(arguments, "-id") &&
		!slices.Contains(arguments, "start") && !slices.Contains(arguments, "delete")
}

// awaitListener only logs a failure, since a start works without it.
func awaitListener(ctx context.Context, client *api.Client, address string) {
	// A connection that the agent began meanwhile would be tried again only after a second.
	defer client.Hold()()
	server, err := netip.ParseAddrPort(address)
	if err == nil {
		err = withoutRefusals(ctx, server)
	}
	if err != nil && ctx.Err() == nil {
		client.Log.Warn("the kubelet may be refused until the API server listens", "error", err)
	}
}

// happens waits for an event, and is false once ctx has ended.
func happens(ctx context.Context, event <-chan struct{}) bool {
	select {
	case <-event:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func follows(p procs.Process) bool { return p.Name == "kube-controller" || p.Name == "kube-scheduler" }
