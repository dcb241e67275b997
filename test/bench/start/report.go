package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"devk/test/bench/contest"
)

// The names that ratios refer to.
const (
	stockName  = "stock kubeadm"
	floorName  = "floor"
	threeNodes = "devk, 3 nodes"
	inARow     = "devk, 3 nodes in a row"
	fromPool   = "devk, from the pool"
	sleeping   = "devk, asleep"
	// freshEngine ends a contender's name.
	freshEngine = ", fresh engine"

	resetToUsable   = "reset to usable, s"
	startToUsable   = "start to usable, s"
	restartToUsable = "start after stop to usable, s"
	startCPU        = "CPU of the whole computer until usable, s"
	firstRequest    = "first request, s"
	floorReady      = "etcd and API server ready, s"
	deletion        = "delete, s"
	idleCPU         = "idle CPU, % of a core"
	idleMemory      = "idle memory, MiB"

	stepBegins = "step begins"
	stepTakes  = "step takes"
)

func summarise(r *contest.Results) contest.Report {
	median := r.Median
	all := contest.Report{Series: *r}
	for _, c := range []struct {
		name                 string
		ours, theirs, target float64
	}{
		{"start to usable, against the floor", median("devk", startToUsable), median(floorName, floorReady), 2},
		{"start to usable, against stock kubeadm", median("devk", startToUsable), median(stockName, startToUsable), 0.33},
		{"start to usable, against kind", median("devk", startToUsable), median("kind", startToUsable), 0.2},
		{"CPU of a start, against kind", median("devk", startCPU), median("kind", startCPU), 0.4},
		{
			"start on a fresh engine, against kind's",
			median("devk"+freshEngine, startToUsable), median("kind"+freshEngine, startToUsable), 0.27,
		},
		{"a cluster from the pool, against kind's start", median(fromPool, startToUsable), median("kind", startToUsable), 0.04},
		{
			"slowest start in a row, against the median",
			slices.Max(append(r.Find(inARow, startToUsable).Values, 0)), median(inARow, startToUsable), 1.5,
		},
		{"three nodes, against one", median(threeNodes, startToUsable), median("devk", startToUsable), 1.5},
		{
			"reset to usable, against kind's delete and create", median("devk", resetToUsable),
			median("kind", deletion) + median("kind", startToUsable), 0.1,
		},
		{"start after stop, against kind's start", median("devk", restartToUsable), median("kind", startToUsable), 0.15},
		{"delete, against kind", median("devk", deletion), median("kind", deletion), 1},
		{"idle CPU, against kind", median("devk", idleCPU), median("kind", idleCPU), 0.5},
		{"idle memory, against kind", median("devk", idleMemory), median("kind", idleMemory), 1},
		{"idle CPU while asleep, against kind", median(sleeping, idleCPU), median("kind", idleCPU), 0.03},
		{"slowest first request to a sleeping cluster, s", slices.Max(append(r.Find(sleeping, firstRequest).Values, 0)), 1, 1},
	} {
		all.Compare(c.name, c.ours, c.theirs, c.target)
	}
	return all
}

func printReport(out io.Writer, r contest.Report) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer func() { _ = table.Flush() }()
	r.PrintSeries(table, stepBegins, stepTakes)
	fmt.Fprintln(table, "\nSTEP OF DEVK START\tBEGINS, s\tTAKES, s")
	for _, s := range r.Series {
		if s.Of == stepBegins {
			fmt.Fprintf(table, "%s\t%.2f\t%.2f\n", s.Measure, s.Median, r.Series.Median(stepTakes, s.Measure))
		}
	}
	r.PrintRatios(table)
}
