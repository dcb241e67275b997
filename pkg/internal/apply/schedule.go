package apply

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"devk/pkg/internal/plan"
	"devk/pkg/internal/sys/parallel"
)

// schedule runs each action of a graph once those that it follows have succeeded.
// The first failure cancels the actions that are under way, and no more begin.
func schedule(ctx context.Context, graph plan.Graph, do func(context.Context, plan.Action) error) error {
	group, running := errgroup.WithContext(ctx)
	// Steps get their turns in the graph's order, so none holds one while it waits for a later step.
	group.SetLimit(parallel.Limit)
	done := make([]chan struct{}, len(graph))
	var succeeded atomic.Int64
	for i, step := range graph {
		done[i] = make(chan struct{})
		group.Go(func() error {
			for _, earlier := range step.After {
				select {
				case <-done[earlier]:
				case <-running.Done():
				}
			}
			// An action that was under way can say more about why the time ran out.
			select {
			case <-running.Done():
				return nil
			default:
			}
			if err := do(running, step.Action); err != nil {
				return err
			}
			succeeded.Add(1)
			close(done[i])
			return nil
		})
	}
	if err := group.Wait(); err != nil || int(succeeded.Load()) == len(graph) {
		return err
	}
	return context.Cause(ctx)
}
