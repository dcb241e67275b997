package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"devk/test/bench/contest"
)

// measureSleep watches a cluster that sleeps as the others are watched while idle, and then times kubectl's first request to it.
func measureSleep(ctx context.Context, kubectl string, watchFor time.Duration, into *contest.Results) error {
	c := variant(sleeping, []string{"devk"}, "--addons=auto-pause", "--auto-pause-interval=2s")
	if err := c.create(ctx); err != nil {
		return err
	}
	if err := c.watchIdle(ctx, watchFor, into); err != nil {
		return err
	}
	for range 3 {
		if status, err := contest.Execute(ctx, nil, "devk", "status"); !strings.Contains(status, "Asleep") {
			return errors.Join(errors.New("the cluster is awake"), err)
		}
		began := time.Now()
		if err := contest.InTurn(ctx, []string{kubectl, "get", "pods", "--all-namespaces"}); err != nil {
			return err
		}
		into.Add(sleeping, firstRequest, time.Since(began).Seconds())
		if err := pause(ctx, 10*time.Second); err != nil {
			return err
		}
	}
	return c.remove(ctx)
}
