package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"

	"devk/test/bench/contest"
)

// contender is one way to get a cluster whose node is a Docker container.
type contender struct {
	name string
	// containers begins with the control plane.
	containers []string
	// strict is true if the probe gets no second try.
	strict         bool
	create, remove func(context.Context) error
	// prepare, if set, runs before the clock starts.
	prepare func(context.Context) error
	// again are more ways to a usable cluster, from one that runs.
	again []transition
}

// transition is timed from the end of before.
type transition struct {
	measure       string
	before, timed [][]string
}

func (c contender) measure(ctx context.Context, kubectl string, watchFor time.Duration, into *contest.Results) error {
	probes := 0
	toUsable := func(measure string, action func() error) error {
		began := time.Now()
		if err := action(); err != nil {
			return err
		}
		probes++
		usable, err := contest.Probe{Kubectl: kubectl, Containers: c.containers, Strict: c.strict}.Run(ctx, "probe-"+strconv.Itoa(probes))
		into.Add(c.name, measure, usable.Sub(began).Seconds())
		return err
	}

	if c.prepare != nil {
		if err := c.prepare(ctx); err != nil {
			return err
		}
	}
	before, err := machineCPU(ctx)
	if err == nil {
		err = toUsable(startToUsable, func() error { return c.create(ctx) })
	}
	if err != nil {
		return err
	}
	after, unread := machineCPU(ctx)
	ofNode, _, err := c.usage(ctx)
	if err := errors.Join(err, unread); err != nil {
		return err
	}
	into.Add(c.name, startCPU, after-before)
	into.Add(c.name, "CPU of the first node during start, s", ofNode)
	if watchFor > 0 {
		if err := c.watchIdle(ctx, watchFor, into); err != nil {
			return err
		}
	}
	for _, t := range c.again {
		if err := contest.InTurn(ctx, t.before...); err != nil {
			return err
		}
		if err := toUsable(t.measure, func() error { return contest.InTurn(ctx, t.timed...) }); err != nil {
			return err
		}
	}
	began := time.Now()
	err = c.remove(ctx)
	into.Add(c.name, deletion, time.Since(began).Seconds())
	return err
}

// machineCPU is the time for which all of this computer's cores have worked so far, in seconds.
func machineCPU(ctx context.Context) (float64, error) {
	times, err := cpu.TimesWithContext(ctx, false)
	if err != nil {
		return 0, fmt.Errorf("reading the computer's CPU time: %w", err)
	}
	return times[0].User + times[0].Nice + times[0].System + times[0].Irq + times[0].Softirq, nil
}

// usage reads the node's cgroup. Memory leaves out the page cache, which is charged to whoever read a file first.
func (c contender) usage(ctx context.Context) (cpuSeconds, memoryMiB float64, err error) {
	const script = `cd /sys/fs/cgroup
if [ -e cpu.stat ]; then
	echo $(sed -n 's/^usage_usec \(.*\)/\1000/p' cpu.stat) $(sed -n 's/^anon //p' memory.stat)
else
	echo $(cat cpuacct/cpuacct.usage) $(sed -n 's/^total_rss //p' memory/memory.stat)
fi`
	output, err := contest.Execute(ctx, nil, "docker", "exec", c.containers[0], "sh", "-c", script)
	if err == nil {
		_, err = fmt.Sscan(output, &cpuSeconds, &memoryMiB)
	}
	return cpuSeconds / 1e9, memoryMiB / (1 << 20), err
}

func (c contender) watchIdle(ctx context.Context, duration time.Duration, into *contest.Results) error {
	var used [2]float64
	var memory float64
	for i := range used {
		err := pause(ctx, duration)
		if err == nil {
			used[i], memory, err = c.usage(ctx)
		}
		if err != nil {
			return err
		}
	}
	into.Add(c.name, idleCPU, 100*(used[1]-used[0])/duration.Seconds())
	into.Add(c.name, idleMemory, memory)
	return nil
}

func pause(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}
