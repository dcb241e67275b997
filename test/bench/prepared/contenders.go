package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"devk/test/bench/contest"
)

const (
	setUpName = "devk, doing and saving the set-up"
	fromSetUp = "devk, from the saved set-up"
	fromFile  = "devk start --from a file"
	fromPool  = "a prepared spare"
	emptyName = "devk, empty, until it is usable"
	kindName  = "kind: create, load and install"
	traefik   = "traefik:bench"
)

// contender makes a cluster. Only run is timed, and it returns what removes the cluster.
type contender struct {
	name   string
	before [][]string
	run    func(context.Context) (end func() error, err error)
}

func (p platform) exported() string { return filepath.Join(p.dir, "snapshot") }

// prepare does the set-up once, exports the result, and keeps kubectl and the ingress addon's image for kind.
func (p platform) prepare(ctx context.Context, into *contest.Results) error {
	if err := contest.InTurn(ctx, []string{"devk", "start", "--driver=docker"}, []string{"devk", "delete"}); err != nil {
		return err
	}
	first := p.starting(setUpName, "--config="+p.file("devk.json"))
	start := first.run
	first.run = func(ctx context.Context) (func() error, error) {
		end, err := start(ctx)
		return func() error { return errors.Join(p.export(ctx, into), end()) }, err
	}
	return measure(ctx, first, into)
}

func (p platform) export(ctx context.Context, into *contest.Results) error {
	if err := contest.InTurn(ctx, []string{"devk", "snapshot", "save", "ready"}); err != nil {
		return err
	}
	began := time.Now()
	if err := contest.InTurn(ctx, []string{"devk", "snapshot", "export", "ready", p.exported()}); err != nil {
		return err
	}
	into.Add("devk snapshot export", "s", time.Since(began).Seconds())
	size, err := contest.SizeMiB(p.exported())
	into.Add("devk snapshot export", "MiB", size)
	name, unlisted := contest.Execute(ctx, nil, "devk", "kubectl", "--", "get", "deployment", "--namespace=traefik", "traefik",
		"--output=jsonpath={..image}")
	if err = errors.Join(err, unlisted); err != nil {
		return err
	}
	archive := filepath.Join(p.dir, "traefik.tar")
	return contest.InTurn(ctx, []string{"docker", "cp", "--follow-link", "devk:/usr/local/bin/kubectl", p.dir},
		[]string{"devk", "image", "save", name, archive}, []string{"docker", "load", "--input", archive},
		[]string{"docker", "tag", name, traefik})
}

func (p platform) starting(name string, flags ...string) contender {
	return contender{name: name, run: func(ctx context.Context) (func() error, error) {
		end := func() error { return contest.InTurn(ctx, []string{"devk", "delete"}) }
		if err := contest.InTurn(ctx, append([]string{"devk", "start", "--driver=docker"}, flags...)); err != nil || name == emptyName {
			return end, err
		}
		return end, awaitApp(ctx, "devk")
	}}
}

func (p platform) contenders(ctx context.Context, trace string) ([]contender, error) {
	from := "--from=" + p.exported()
	all := []contender{
		p.starting(emptyName), p.starting(fromFile, from, "--trace="+trace), p.starting(fromSetUp, "--config="+p.file("devk.json")),
		{
			name: fromPool, before: [][]string{{"devk", "pool", "fill", "--driver=docker", from}},
			run: func(ctx context.Context) (func() error, error) { return takeSpare(ctx, from) },
		},
	}
	image, err := contest.LoadKind(ctx)
	if image == "" {
		return all, err
	}
	return append(all, contender{name: kindName, run: func(ctx context.Context) (func() error, error) {
		end := func() error { return contest.InTurn(ctx, []string{"kind", "delete", "cluster"}) }
		return end, p.installOnKind(ctx, image)
	}}), err
}

// takeSpare runs a command that names its cluster, and lasts until its input ends.
func takeSpare(ctx context.Context, from string) (end func() error, _ error) {
	run := exec.CommandContext(ctx, "devk", "run", "--driver=docker", from, "--", "sh", "-ec", `echo "$DEVK_PROFILE"; exec cat`)
	input, noInput := run.StdinPipe()
	output, noOutput := run.StdoutPipe()
	if err := errors.Join(noInput, noOutput, run.Start()); err != nil {
		return nil, err
	}
	end = func() error {
		return errors.Join(input.Close(), run.Wait(), contest.InTurn(ctx, []string{"devk", "pool", "drain"}))
	}
	var name string
	if _, err := fmt.Fscan(output, &name); err != nil || !strings.HasPrefix(name, "spare-") {
		return nil, errors.Join(fmt.Errorf("devk run gave the cluster %q, and no spare", name), err, end())
	}
	return end, awaitApp(ctx, name)
}

// installOnKind is the script that a job would have.
func (p platform) installOnKind(ctx context.Context, nodeImage string) error {
	kubectl := func(args ...string) []string { return append([]string{filepath.Join(p.dir, "kubectl")}, args...) }
	if err := contest.InTurn(ctx,
		[]string{"kind", "create", "cluster", "--config=" + os.Getenv("KIND_CONFIG"), "--image=" + nodeImage},
		slices.Concat([]string{"kind", "load", "docker-image", traefik}, p.images),
		kubectl("apply", "--filename="+p.file("traefik.yaml")),
		[]string{
			"helm", "install", "cert-manager", p.chart, "--namespace=cert-manager",
			"--create-namespace", "--set=crds.enabled=true", "--wait",
		},
		kubectl("apply", "--filename="+p.file("shop.yaml")),
	); err != nil {
		return err
	}
	return awaitApp(ctx, "kind-control-plane")
}
