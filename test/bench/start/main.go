// Command start times clusters from nothing to usable. It runs inside the lab.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"time"

	"devk/test/bench/contest"
)

type options struct {
	runs, row     int
	idle          time.Duration
	empty, jsonTo string
}

func main() {
	var o options
	flag.IntVar(&o.runs, "runs", 5, "runs of each contender")
	flag.IntVar(&o.row, "row", 20, "starts of three nodes in a row that must be usable at once")
	flag.DurationVar(&o.idle, "idle", 20*time.Second, "how long to let a cluster settle, and then how long to watch it")
	flag.StringVar(&o.empty, "empty", "bin/empty", "an empty Go program")
	flag.StringVar(&o.jsonTo, "json", "", "also write the results to this file, as they come")
	flag.Parse()
	os.Exit(contest.Run("bench-start", func(ctx context.Context) error {
		results := &contest.Results{}
		save := func() error {
			report := summarise(results)
			return report.Save(o.jsonTo)
		}
		err := run(ctx, o, results, save)
		printReport(os.Stdout, summarise(results))
		return errors.Join(err, save())
	}))
}

// run calls save after each contender, so a run that dies keeps what it has measured.
func run(ctx context.Context, o options, results *contest.Results, save func() error) error {
	node, err := warmUp(ctx, o, results)
	if err != nil {
		return err
	}
	rivals, err := kind(ctx, results)
	if err != nil {
		return err
	}
	three := []string{"devk", "devk-m02", "devk-m03"}
	contenders := slices.Concat([]contender{devk(results), onFreshEngine(variant("devk", []string{"devk"}), nodeRepository), stock(node)},
		rivals, []contender{variant(threeNodes, three, "--nodes=3")})

	// Taking turns spreads any drift of the machine over all of them.
	for round := 1; round <= o.runs; round++ {
		for _, c := range contenders {
			fmt.Fprintf(os.Stderr, "run %d of %d: %s\n", round, o.runs, c.name)
			watchFor := time.Duration(0)
			if round == o.runs && c.name != threeNodes && c.prepare == nil {
				watchFor = o.idle
			}
			if err := errors.Join(c.measure(ctx, node.kubectl, watchFor, results), save()); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
		if err := measurePool(ctx, node.kubectl, results); err != nil {
			return fmt.Errorf("%s: %w", fromPool, err)
		}
		if err := measureFloor(ctx, results); err != nil {
			return fmt.Errorf("the floor: %w", err)
		}
	}
	if err := errors.Join(measureSleep(ctx, node.kubectl, o.idle, results), save()); err != nil {
		return fmt.Errorf("%s: %w", sleeping, err)
	}
	for round := 1; round <= o.row; round++ {
		fmt.Fprintf(os.Stderr, "start %d of %d in a row, with three nodes\n", round, o.row)
		if err := errors.Join(variant(inARow, three, "--nodes=3").measure(ctx, node.kubectl, 0, results), save()); err != nil {
			return err
		}
	}
	return nil
}
