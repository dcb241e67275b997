// Command prepared times clusters that have a platform in them, until its app answers over TLS with its rows. It runs inside the lab.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"devk/test/bench/contest"
)

const toAnswer = "until it answers, s"

func main() {
	runs := flag.Int("runs", 3, "runs of each contender")
	jsonTo := flag.String("json", "", "also write the results to this file, after each start")
	trace := flag.String("trace", "", "keep the trace of the last start from a file here")
	flag.Parse()
	os.Exit(contest.Run("bench-prepared", func(ctx context.Context) error { return run(ctx, *runs, *jsonTo, *trace) }))
}

func run(ctx context.Context, runs int, jsonTo, trace string) error {
	p, err := newPlatform(ctx)
	if err != nil {
		return err
	}
	var results contest.Results
	if err := p.prepare(ctx, &results); err != nil {
		return err
	}
	contenders, err := p.contenders(ctx, trace)
	if err != nil {
		return err
	}
	// Taking turns spreads any drift of the machine over all of them.
	for range runs {
		for _, c := range contenders {
			if err := errors.Join(measure(ctx, c, &results), summarise(results).Save(jsonTo)); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	table, report := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0), summarise(results)
	report.PrintSeries(table)
	report.PrintRatios(table)
	return table.Flush()
}

func measure(ctx context.Context, c contender, into *contest.Results) error {
	if err := contest.InTurn(ctx, append(c.before, []string{"sync"})...); err != nil {
		return err
	}
	began := time.Now()
	end, err := c.run(ctx)
	if err != nil {
		return err
	}
	seconds := time.Since(began).Seconds()
	fmt.Fprintf(os.Stderr, "%s: %.1f s\n", c.name, seconds)
	into.Add(c.name, toAnswer, seconds)
	return end()
}

func summarise(results contest.Results) *contest.Report {
	report := &contest.Report{Series: results}
	of := func(name string) float64 { return results.Median(name, toAnswer) }
	report.Compare("start --from a file, against kind's create, load and install", of(fromFile), of(kindName), 0.15)
	report.Compare("start --from a file, against devk's empty start", of(fromFile), of(emptyName), 2)
	report.Compare("a prepared spare, against kind's create, load and install", of(fromPool), of(kindName), 0.04)
	return report
}
