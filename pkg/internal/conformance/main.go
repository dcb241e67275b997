// Command conformance runs Kubernetes' own conformance tests against devk clusters of two nodes.
//
//	conformance prepare    builds the suite and gets its images; needs the network
//	conformance run        runs the tests that have no result yet; only inside the lab
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/artifact/kit"
	"devk/pkg/internal/node/pki"
	"devk/pkg/internal/report/event"
)

type options struct {
	version, cacheDir, resultsDir string
	workers                       int
	onlyFailed                    bool
}

func main() {
	var o options
	flag.StringVar(&o.version, "kubernetes-version", "stable", "the release to test")
	flag.StringVar(&o.cacheDir, "cache", os.Getenv("DEVK_CACHE"), "devk's cache")
	flag.StringVar(&o.resultsDir, "results", "bin/conformance-results", "where results and logs are kept")
	flag.IntVar(&o.workers, "workers", 4*runtime.NumCPU(), "how many tests run at once, of those that are not serial")
	flag.BoolVar(&o.onlyFailed, "failed", false, "run the tests that failed once more")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := o.do(ctx, flag.Arg(0))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "conformance:", err)
		os.Exit(1)
	}
}

func (o options) do(ctx context.Context, verb string) error {
	release, err := kit.Resolve(o.version)
	if err != nil {
		return err
	}
	if o.cacheDir == "" || o.workers < 1 {
		return errors.New("-cache must name a folder, and -workers be 1 or more")
	}
	store := &cache.Cache{Dir: o.cacheDir, Client: pki.Client(""), Report: show, Log: slog.New(slog.DiscardHandler)}
	switch verb {
	case "prepare":
		return prepare(ctx, store, release)
	case "run":
		if o.resultsDir, err = filepath.Abs(filepath.Join(o.resultsDir, release.Version)); err != nil {
			return err
		}
		return o.run(ctx, store, release)
	default:
		return errors.New("the last argument must be prepare or run")
	}
}

func show(e event.Event) {
	if e.Kind == event.Info || e.Kind == event.Warning || e.Kind == event.StepBegan {
		fmt.Fprintln(os.Stderr, e.Message)
	}
}
