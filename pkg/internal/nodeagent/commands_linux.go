package nodeagent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"k8s.io/klog/v2"

	"devk/pkg/internal/nodeagent/etcdcall"
	"devk/pkg/internal/nodeagent/loadbalancer"
	"devk/pkg/internal/nodeagent/nginx"
	"devk/pkg/internal/nodeagent/policy"
	"devk/pkg/internal/nodeagent/spec"
	"devk/pkg/internal/nodeagent/sshserver"
	"devk/pkg/internal/nodeagent/streams"
)

const usage = `this program is for devk to call:
  serve                   does the jobs in ` + spec.ConfigPath + `, and reads that again on SIGHUP
  release JOB             takes away what a job has made
  streams [ADDRESS]       carries connections over its input and output, or over one connection to the address
  ssh HOST_KEY KEY        serves SSH to whoever has the key
  etcd METHOD PATIENCE    passes requests from its input to the node's etcd`

// Main runs one of the agent's commands.
func Main(args []string) error {
	// The journal has the time of each line already.
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return attr
	}}))
	klog.SetSlogLogger(log)
	ctx := context.Background()
	switch {
	case len(args) == 1 && args[0] == "serve":
		return serve(ctx, log)
	case len(args) == 2 && args[0] == "release":
		return release(ctx, log, args[1])
	case len(args) == 1 && args[0] == "streams":
		return streams.Serve(ctx, struct {
			io.Reader
			io.WriteCloser
		}{os.Stdin, os.Stdout}, log)
	case len(args) == 2 && args[0] == "streams":
		// This only passes data on, and handing that from one thread to another takes longer than the work.
		runtime.GOMAXPROCS(1)
		connection, err := streams.Offer(ctx, args[1], os.Stdout)
		if err != nil {
			return err
		}
		return streams.Serve(ctx, connection, log)
	case len(args) == 3 && args[0] == "ssh":
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", ":22")
		if err != nil {
			return err
		}
		return sshserver.Serve(ctx, listener, args[1], args[2], log)
	case len(args) == 3 && args[0] == "etcd":
		patience, err := time.ParseDuration(args[2])
		if err != nil {
			return err
		}
		return etcdcall.Call(ctx, args[1], patience, os.Stdin, os.Stdout)
	default:
		return errors.New(usage)
	}
}

func serve(ctx context.Context, log *slog.Logger) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, os.Interrupt)
	defer stop()
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)
	jobs := supervisor{log: log}
	defer jobs.set(ctx, nil, nil)
	for {
		config, client, err := load(log)
		if err != nil {
			return err
		}
		jobs.set(ctx, client, jobsOf(config))
		select {
		case <-ctx.Done():
			return nil
		case <-reload:
		}
	}
}

func release(ctx context.Context, log *slog.Logger, job string) error {
	config, client, err := load(log)
	switch {
	case err != nil:
		return err
	case job == spec.LoadBalancerJob:
		return loadbalancer.Release(ctx, client, config)
	case job == spec.NginxClassJob:
		return nginx.Release(ctx, client, config)
	case job == spec.PoliciesJob:
		return policy.Remove()
	default:
		return fmt.Errorf("the job %s leaves nothing behind", job)
	}
}
