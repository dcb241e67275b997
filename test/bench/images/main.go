// Command images compares `devk image load` with `docker save | ctr images import`
// in one cluster, and fails if devk misses a target. It runs inside the lab.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"devk/test/bench/contest"
)

const (
	profile = "bench-images"
	image   = "bench.invalid/large:1"

	firstTarget, againTarget = 1.0, 0.2
	memoryTargetMiB          = 150
)

func main() {
	megabytes := flag.Int64("size", 500, "size of the image's large layer, in MB")
	rounds := flag.Int("rounds", 3, "rounds, of which the median counts")
	flag.Parse()
	if err := run(context.Background(), *megabytes, *rounds); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// contender is one way to load the image, and what it took in each round.
type contender struct {
	name         string
	command      []string
	first, again []float64
}

func run(ctx context.Context, megabytes int64, rounds int) error {
	if os.Getenv("LAB") == "" || rounds < 1 {
		return errors.New("this starts a cluster, and runs only under test/integration/lab run, for one round or more")
	}
	dir, err := os.MkdirTemp(os.Getenv("LAB"), "images")
	if err != nil {
		return err
	}
	defer func() { _ = errors.Join(os.RemoveAll(dir), execute(ctx, "devk", "delete", "-p", profile)) }()
	if err := errors.Join(
		execute(ctx, "devk", "start", "-p", profile, "--driver=docker"), contest.RandomFile(dir, "large", megabytes),
		os.WriteFile(filepath.Join(dir, "Dockerfile"), []byte("FROM scratch\nCOPY large /\nCOPY small /\n"), 0o644),
	); err != nil {
		return err
	}

	// GNU time gives the peak of the largest process among devk and those that it ran.
	peaks := filepath.Join(dir, "peaks")
	devk := &contender{
		name: "devk image load", command: []string{"time", "-a", "-o", peaks, "-f", "%M", "devk", "image", "load", "-p", profile, image},
	}
	// --local is the faster of ctr's two ways to import.
	pipe := &contender{name: "docker save | ctr import", command: []string{
		"bash", "-o", "pipefail", "-c",
		`docker save "$0" | docker exec -i "$1" ctr --namespace k8s.io images import --local -`, image, profile,
	}}
	order := []*contender{devk, pipe}
	for range rounds {
		for _, c := range order {
			if err := c.round(ctx, dir); err != nil {
				return err
			}
		}
		slices.Reverse(order)
	}
	return report(devk, pipe, peaks, megabytes)
}

// round loads the image into a node that has none of it, changes its last layer, and loads it again.
func (c *contender) round(ctx context.Context, dir string) error {
	for _, times := range []*[]float64{&c.first, &c.again} {
		if err := errors.Join(contest.RandomFile(dir, "small", 1),
			execute(ctx, "docker", "build", "--quiet", "--tag", image, dir), execute(ctx, "sync")); err != nil {
			return err
		}
		began := time.Now()
		if err := execute(ctx, c.command...); err != nil {
			return err
		}
		*times = append(*times, time.Since(began).Seconds())
		// The node must know the image by the ID that Docker has for it.
		const remember = `id=$(docker image inspect --format '{{.Id}}' "$0") &&
			docker exec "$1" sh -c "crictl inspecti $0 | grep -q $id && echo $id >>/tmp/loaded"`
		if err := execute(ctx, "sh", "-c", remember, image, profile); err != nil {
			return err
		}
	}
	return execute(ctx, "docker", "exec", profile, "sh", "-c",
		`ctr --namespace k8s.io images rm --sync $(cat /tmp/loaded) "$0" && rm /tmp/loaded &&
		test -z "$(find /var/lib/containerd -size +50M)"`, image)
}

func report(devk, pipe *contender, peaksFile string, megabytes int64) error {
	peaks, err := os.ReadFile(peaksFile)
	if err != nil {
		return err
	}
	var peakMiB float64
	for field := range strings.FieldsSeq(string(peaks)) {
		kibibytes, err := strconv.ParseFloat(field, 64)
		if err != nil {
			return err
		}
		peakMiB = max(peakMiB, kibibytes/1024)
	}
	fmt.Printf("Loading a %d MB image, then again with a new 1 MB layer (median of %d)\n", megabytes, len(devk.first))
	for _, c := range []*contender{devk, pipe} {
		fmt.Printf("  %-26s first %6.2fs %.2f   again %6.2fs %.2f\n", c.name, median(c.first), c.first, median(c.again), c.again)
	}
	return errors.Join(
		judge("first load, as a share of the pipe's", median(devk.first)/median(pipe.first), firstTarget),
		judge("second load, as a share of the pipe's", median(devk.again)/median(pipe.again), againTarget),
		judge("devk's peak memory in MiB", peakMiB, memoryTargetMiB))
}

func judge(what string, got, target float64) error {
	fmt.Printf("  %-40s %6.2f  (target: at most %g)\n", what, got, target)
	if got > target {
		return fmt.Errorf("missed the target for the %s", what)
	}
	return nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func execute(ctx context.Context, args ...string) error {
	if output, err := exec.CommandContext(ctx, args[0], args[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%q: %w\n%s", args, err, output)
	}
	return nil
}
