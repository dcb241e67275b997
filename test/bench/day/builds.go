package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"devk/test/bench/contest"
)

const buildTarget = 0.5

// builder is one way from a folder to a pod.
type builder struct {
	name, context string
	// deliver returns the commands that build the folder under a tag, and leave the image in the cluster.
	deliver func(tag, dir string) [][]string
}

func compareBuilds(ctx context.Context, rounds int, megabytes int64) error {
	variables, err := contest.Execute(ctx, nil, "devk", "docker-env", "--shell=none")
	if err != nil {
		return err
	}
	build := func(tag, dir string) []string { return []string{"docker", "build", "--quiet", "--tag=" + tag, dir} }
	builders := []builder{{"devk", "devk", func(tag, dir string) [][]string {
		return [][]string{slices.Concat([]string{"env"}, strings.Split(variables, "\n"), build(tag, dir))}
	}}}
	if os.Getenv("KIND_IMAGE") == "" {
		fmt.Println("kind is left out: KIND_IMAGE has to name its node image, as a file from docker save")
	} else {
		defer func() { _, _ = contest.Execute(ctx, nil, "kind", "delete", "cluster") }()
		if err := createKind(ctx); err != nil {
			return err
		}
		builders = append(builders, builder{"kind", "kind-kind", func(tag, dir string) [][]string {
			return [][]string{build(tag, dir), {"kind", "load", "docker-image", tag}}
		}})
	}
	var report contest.Report
	for _, size := range slices.Compact([]int64{0, megabytes}) {
		measure := fmt.Sprintf("seconds from build to pod, on BusyBox and %d MB", size)
		if err := rebuild(ctx, builders, rounds, size, func(of string, took float64) { report.Series.Add(of, measure, took) }); err != nil {
			return err
		}
		report.Compare(measure, report.Series.Median("devk", measure), report.Series.Median("kind", measure), buildTarget)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	report.PrintSeries(table)
	report.PrintRatios(table)
	// The small image is shown too. There, both wait mostly for the kubelet.
	if last := len(report.Ratios) - 1; last >= 0 && report.Ratios[last].Value > buildTarget {
		return errors.Join(table.Flush(), errors.New("missed the target for a rebuild"))
	}
	return table.Flush()
}

func createKind(ctx context.Context) error {
	loaded, err := contest.Execute(ctx, nil, "docker", "load", "--quiet", "--input", os.Getenv("KIND_IMAGE"))
	if err != nil {
		return err
	}
	image := loaded[strings.LastIndex(loaded, " ")+1:]
	return contest.InTurn(ctx,
		[]string{"kind", "create", "cluster", "--config=" + os.Getenv("KIND_CONFIG"), "--image=" + image, "--wait=3m"},
		kubectl("kind-kind", "wait", "--for=create", "serviceaccount/default"))
}

// rebuild changes an app's last layer of 1 MB in each round. The first round brings the base into each cluster, and does not count.
func rebuild(ctx context.Context, builders []builder, rounds int, megabytes int64, record func(string, float64)) error {
	base, baseErr := os.MkdirTemp(os.Getenv("LAB"), "base")
	app, appErr := os.MkdirTemp(os.Getenv("LAB"), "app")
	if err := errors.Join(baseErr, appErr, contest.RandomFile(base, "runtime", megabytes),
		os.WriteFile(filepath.Join(base, "Dockerfile"), []byte("FROM scratch\nCOPY busybox runtime /\n"), 0o644),
		os.WriteFile(filepath.Join(app, "Dockerfile"), []byte("FROM bench.invalid/base:1\nCOPY app /\n"), 0o644),
		contest.InTurn(ctx, []string{"cp", "/bin/busybox", base},
			[]string{"docker", "build", "--quiet", "--tag=bench.invalid/base:1", base}),
	); err != nil {
		return err
	}
	for round := range rounds + 1 {
		for _, b := range builders {
			pod := fmt.Sprintf("%s-%d-%d", b.name, megabytes, round)
			tag := "bench.invalid/app:" + pod
			if err := errors.Join(contest.RandomFile(app, "app", 1), contest.InTurn(ctx, []string{"sync"})); err != nil {
				return err
			}
			began := time.Now()
			if err := contest.InTurn(ctx, append(b.deliver(tag, app),
				kubectl(b.context, "run", pod, "--image="+tag, "--image-pull-policy=Never", "--command", "--", "/busybox", "sleep", "1h"),
				kubectl(b.context, "wait", "pod/"+pod, "--for=jsonpath={.status.phase}=Running", "--timeout=2m"))...); err != nil {
				return err
			}
			if round > 0 {
				record(b.name, time.Since(began).Seconds())
			}
		}
		slices.Reverse(builders)
	}
	return nil
}
