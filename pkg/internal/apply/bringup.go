package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"devk/pkg/driver"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/kube/ready"
	"devk/pkg/internal/node/kubeadm"
	"devk/pkg/internal/plan"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/parallel"
)

// client talks to one control plane's own API server.
func (r *Run) client(m *member) (*kube.Client, error) { return kube.New(m.Status.APIAddress, r.keys) }

func (r *Run) bringUp(ctx context.Context, action plan.BringUp) error {
	lead := r.lead()
	if settings := r.untestedProxy; settings != nil {
		r.untestedProxy = nil
		defer r.CheckBeside(ctx, lead.runner, *settings)()
	}
	return r.Env.Report.Step("wait", msg.New("Waiting until the cluster is usable"), func() (err error) {
		// The context comes first, so that kubectl can look into a start that fails.
		if err := r.PutContext(ctx, r.APIAddress(lead.Status), r.keys, !r.options.KeepContext); err != nil {
			return err
		}
		if r.api, err = r.client(lead); err != nil {
			return err
		}
		// It is made now, since it reads the nodes that joins will be changing beside it.
		r.installer = r.Installer(r.api, r.imageStores(r.where((*member).Stays)))
		return r.watched(ctx, r.where((*member).Stays), func(ctx context.Context) error { return schedule(ctx, action.Parts, r.do) })
	})
}

func (r *Run) finishKubeadm(ctx context.Context) error {
	lead := r.lead()
	controlPlanes := []driver.Runner{lead.runner}
	for _, m := range r.where(func(m *member) bool { return m.ServesAPI() && m != lead }) {
		controlPlanes = append(controlPlanes, m.runner)
	}
	host, err := r.peers(lead).FindHost(ctx, lead.runner)
	if err != nil {
		return reason.Provision.Wrap(err, "Could not set up Kubernetes on {name}", "name", lead.Name)
	}
	if !r.Profile.Bootstrapped {
		r.plantSeed(ctx)
	}
	if err := r.kubeadm(lead).Finish(ctx, kubeadm.Finishing{
		Host:   host,
		Client: r.api, ControlPlanes: controlPlanes, Nodes: nodesOf(r.where((*member).Stays)), New: !r.Profile.Bootstrapped, Report: r.Env.Report,
	}); err != nil {
		return err
	}
	r.Profile.Bootstrapped, r.Profile.Unfinished = true, ""
	for _, m := range r.where(func(m *member) bool { return m.Active() && !m.JoinsLater() }) {
		m.Joined = true
	}
	for _, m := range r.where((*member).Active) {
		m.DataGivenUp = false
	}
	return r.Save()
}

func (r *Run) waiter(m *member) ready.Waiter {
	return ready.Waiter{Kubernetes: r.Profile.Kubernetes, Node: *m.Node, Elects: r.Profile.VirtualIP.IsValid(), Host: r.host, Runner: m.runner}
}

// await returns when the conditions hold on each of the members, and at the address in the kubeconfig.
func (r *Run) await(ctx context.Context, members []*member, conditions []ready.Condition) error {
	lead := r.lead()
	if err := parallel.Each(ctx, members, func(ctx context.Context, m *member) (err error) {
		waiter, through := r.waiter(m), lead
		if m.ControlPlane {
			through = m
		}
		if m == lead {
			waiter.Report = r.Env.Report
		}
		if waiter.Client, err = r.client(through); err == nil {
			err = waiter.Wait(ctx, ready.For(*m.Node, r.Profile.Kubernetes, conditions))
		}
		if err != nil && len(r.members) > 1 {
			return fmt.Errorf("on %s: %w", m.Name, err)
		}
		return err
	}); err != nil || r.APIAddress(lead.Status) == lead.Status.APIAddress || !slices.Contains(conditions, ready.APIServer) {
		return err
	}
	return kube.Retry(ctx, func() error {
		shared, err := kube.New(r.APIAddress(lead.Status), r.keys)
		if err != nil {
			return err
		}
		// A request that is under way when the address moves is never answered.
		ctx, cancel := context.WithTimeout(ctx, r.host.Stretch(3*time.Second))
		defer cancel()
		return shared.Check(ctx, "/readyz")
	})
}

func (r *Run) waitTimeout() time.Duration {
	return cmp.Or(r.options.WaitTimeout, r.host.Stretch(DefaultWaitTimeout))
}

// watched runs work until the time is up, or a component on one of the first few members is seen to crash.
func (r *Run) watched(ctx context.Context, members []*member, work func(context.Context) error) error {
	timeout := r.waitTimeout()
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	group, groupCtx := errgroup.WithContext(limited)
	for _, m := range members[:min(len(members), parallel.Limit)] {
		waiter := r.waiter(m)
		waiter.Client = r.api
		group.Go(func() error { return waiter.WatchCrashes(groupCtx) })
	}
	group.Go(func() error {
		err := work(groupCtx)
		if err == nil {
			cancel()
		}
		return err
	})
	err := group.Wait()
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = reason.WaitTimeout.New("The cluster was not usable after {timeout}", "timeout", timeout.String()).Because(err)
	}
	return r.blameExit(ctx, err)
}

// trustSettings forgets the tuning to go back to, if the cluster has been seen to be usable.
func (r *Run) trustSettings() error {
	if slices.ContainsFunc(ready.Usable(), func(condition ready.Condition) bool { return !slices.Contains(r.options.Wait, condition) }) {
		return nil
	}
	r.Profile.Working = nil
	return r.Save()
}
