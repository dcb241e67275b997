// Command day measures what a developer waits for all day: a request to an app by its name, and a rebuild until its pod runs.
// It fails if devk misses a target, and runs inside the lab.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"

	"devk/test/bench/contest"
)

func main() {
	rounds := flag.Int("rounds", 5, "rebuilds for each contender, of which the median counts")
	megabytes := flag.Int64("size", 200, "size of the base image that is built on, in MB")
	only := flag.String("only", "", "names or builds")
	flag.Parse()
	if err := run(context.Background(), *only, *rounds, *megabytes); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, only string, rounds int, megabytes int64) (missed error) {
	if os.Getenv("LAB") == "" || rounds < 1 {
		return errors.New("this starts clusters, and runs only under test/integration/lab run, for one round or more")
	}
	defer func() { _, _ = contest.Execute(ctx, nil, "devk", "delete") }()
	if err := contest.InTurn(ctx, []string{"devk", "start", "--driver=docker", "--wait=all"}); err != nil {
		return err
	}
	if only != "builds" {
		missed = compareRequests(ctx)
	}
	if only != "names" {
		missed = errors.Join(missed, compareBuilds(ctx, rounds, megabytes))
	}
	return missed
}

// kubectl is the same program for both contenders.
func kubectl(context string, args ...string) []string {
	return append([]string{"devk", "kubectl", "--", "--context=" + context}, args...)
}
