package lifecycle

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"devk/pkg/driver"
	"devk/pkg/internal/hostcmd"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/kubeadm"
	"devk/pkg/internal/pki"
	"devk/pkg/internal/provision"
	"devk/pkg/internal/ready"
	"devk/pkg/internal/reason"
)

func (s *start) kubeadm() kubeadm.Cluster {
	p := s.Profile
	return kubeadm.Cluster{
		Kubernetes: p.Kubernetes, Name: p.Name, Node: p.Nodes[0], ListenAddress: p.ListenAddress,
		UserNamespace: s.host.UserNamespace, Slowdown: s.host.Slowdown, Keys: s.keys,
	}
}

// configure brings the node's files up to date and leaves the kubelet starting.
func (s *start) configure(ctx context.Context, runner driver.Runner) (err error) {
	node := s.Profile.Nodes[0]
	if s.keys, err = pki.Ensure(s.Dir(), node.Name, node.IP, time.Now()); err != nil {
		return err
	}
	if !s.Driver.Traits().SharesKernel {
		if err := provision.SetClock(ctx, runner, time.Now()); err != nil {
			return reason.Provision.Wrap(err, "Could not set the clock of {name}", "name", node.Name)
		}
	}
	cluster := s.kubeadm()
	controlPlane, err := cluster.ControlPlane()
	if err != nil {
		return err
	}
	changes := append(s.extraChanges(),
		provision.Proxy(s.proxy), provision.Trust(s.trusted), s.logins, provision.PodNetwork(cluster.PodCIDR, cluster.NodePodCIDR()), controlPlane)
	applied, err := provision.Apply(ctx, runner, resumeScript+ready.MarkStart+"\n"+kubeadm.StartKubelet, changes...)
	s.Env.Log.Debug("configured the node", "changes", applied)
	return reason.Bootstrap.Wrap(err, "Could not set up Kubernetes on {name}", "name", node.Name)
}

// finish runs the rest of kubeadm and waits, unless a component is seen to crash.
func (s *start) finish(ctx context.Context, runner driver.Runner) error {
	// The context comes first, so that kubectl can look into a start that fails.
	if err := s.putContext(ctx, s.status.APIAddress, s.keys, !s.request.KeepContext); err != nil {
		return err
	}
	client, err := kube.New(s.status.APIAddress, s.keys)
	if err != nil {
		return err
	}
	waiter := ready.Cluster{Kubernetes: s.Profile.Kubernetes, Node: s.Profile.Nodes[0].Name, Host: s.host, Client: client, Runner: runner, Report: s.Env.Report}

	timeout := cmp.Or(s.request.WaitTimeout, s.host.Stretch(DefaultWaitTimeout))
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	group, groupCtx := errgroup.WithContext(limited)
	group.Go(func() error { return waiter.WatchCrashes(groupCtx) })
	group.Go(func() error {
		if err := s.kubeadm().Finish(groupCtx, runner, client, !s.Profile.Bootstrapped, s.Env.Report); err != nil {
			return err
		}
		s.Profile.Bootstrapped = true
		if err := s.save(); err != nil {
			return err
		}
		rest, restCtx := errgroup.WithContext(groupCtx)
		rest.Go(func() error { return waiter.Wait(restCtx, s.request.Wait) })
		rest.Go(func() error { return s.finishExtras(restCtx, runner, client) })
		if err := rest.Wait(); err != nil {
			return err
		}
		cancel()
		return nil
	})
	if err = group.Wait(); errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = reason.WaitTimeout.New("The cluster was not usable after {timeout}", "timeout", timeout.String()).Because(err)
	}
	return s.blameExit(ctx, err)
}

// blameExit replaces a failure with the better explanation that the machine has stopped, if it has.
func (s *start) blameExit(ctx context.Context, failure error) error {
	if failure == nil || ctx.Err() != nil {
		return failure
	}
	machine := s.Machine(s.Profile.Nodes[0])
	if status, err := s.Driver.Inspect(ctx, machine); err == nil && status.State == driver.Stopped {
		return s.explainExit(ctx, machine)
	}
	return failure
}

func (s *start) explainExit(ctx context.Context, machine driver.Machine) error {
	var console bytes.Buffer
	cause := s.Driver.Console(ctx, machine, &console)
	if cause == nil {
		cause = errors.New(hostcmd.Tail(console.String()))
	}
	return reason.Provision.New("The node {name} stopped while it was starting", "name", machine.Name).Because(cause)
}
