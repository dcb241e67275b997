// Command commands times devk's commands and the calls of its Go API on a small input and on one ten times as large,
// and kind's commands beside them. It runs inside the lab.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"devk/test/bench/contest"
)

// The ways to do a job, and the sizes of its input.
const (
	byCLI, byAPI, byKind = "CLI", "Go", "kind"
	small, large         = 1, 10
)

func main() {
	only := flag.String("inputs", "contents,nodes", "what to scale: the contents of one node, the number of nodes, or both")
	jsonTo := flag.String("json", "", "also write the results to this file, as they come")
	flag.Parse()
	os.Exit(contest.Run("bench-commands", func(ctx context.Context) error {
		timer := &timer{jsonTo: *jsonTo}
		return errors.Join(run(ctx, timer, strings.Split(*only, ",")), timer.print())
	}))
}

func run(ctx context.Context, timer *timer, inputs []string) error {
	kindImage, err := contest.LoadKind(ctx)
	if err == nil {
		err = contest.InTurn(ctx, strings.Fields("devk start --driver=docker"), strings.Fields("devk delete"))
	}
	if err != nil {
		return err
	}
	for _, input := range inputs {
		jobsOf, known := map[string]func(world) []job{"contents": contentJobs, "nodes": nodeJobs}[input]
		if !known {
			return fmt.Errorf("there is no input %q", input)
		}
		for _, scale := range []int{small, large} {
			w, err := newWorld(ctx, scale, kindImage)
			if err != nil {
				return err
			}
			// Each way has the cores to itself, and a cluster of its own in which nothing has been done before.
			for _, way := range []string{byCLI, byAPI, byKind} {
				if way == byKind && kindImage == "" {
					continue
				}
				if err := timer.measure(ctx, jobsOf(w), way, scale); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

type step func(context.Context) error

// job is one piece of work in up to three ways. One with no name only prepares for the next.
type job struct {
	name           string
	cli, api, kind step
}

type timer struct {
	results contest.Results
	jsonTo  string
}

func column(way string, scale int) string { return fmt.Sprintf("%s, %dx", way, scale) }

func (t *timer) measure(ctx context.Context, jobs []job, way string, scale int) error {
	for _, j := range jobs {
		work := map[string]step{byCLI: j.cli, byAPI: j.api, byKind: j.kind}[way]
		timed := work != nil && j.name != ""
		if work == nil && way == byAPI && j.name == "" {
			work = j.cli
		}
		if work == nil {
			continue
		}
		began := time.Now()
		if err := work(ctx); err != nil {
			return fmt.Errorf("%s, by %s: %w", j.name, column(way, scale), err)
		}
		if seconds := time.Since(began).Seconds(); timed {
			fmt.Fprintf(os.Stderr, "%s, by %s: %.2f s\n", j.name, column(way, scale), seconds)
			t.results.Add(j.name, column(way, scale), seconds)
			if err := (&contest.Report{Series: t.results}).Save(t.jsonTo); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *timer) print() error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SECONDS\tCLI, 1x\t10x\tGo, 1x\t10x\tkind, 1x\t10x\tMISSED")
	for _, series := range t.results {
		if series.Measure != column(byCLI, small) {
			continue
		}
		of := func(way string, scale int) float64 { return t.results.Median(series.Of, column(way, scale)) }
		row, missed := series.Of, ""
		for _, way := range []string{byCLI, byAPI, byKind} {
			for _, scale := range []int{small, large} {
				if row += "\t"; of(way, scale) > 0 {
					row += fmt.Sprintf("%.3f", of(way, scale))
				}
				if theirs := of(byKind, scale); theirs > 0 && of(way, scale) > theirs {
					missed += column(way, scale) + " is slower than kind. "
				}
			}
			if way != byKind && of(way, large) > large*of(way, small) {
				missed += way + " grows faster than its input. "
			}
		}
		fmt.Fprintln(table, row+"\t"+missed)
	}
	return table.Flush()
}
