package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"devk/pkg/driver"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/kubeadm"
	"devk/pkg/internal/ready"
	"devk/pkg/internal/reason"
)

// client talks to one control plane's own API server.
func (s *start) client(m *member) (*kube.Client, error) { return kube.New(m.status.APIAddress, s.keys) }

// finish runs the rest of kubeadm, joins the nodes that are new, and waits.
func (s *start) finish(ctx context.Context) error {
	lead := s.lead()
	// The context comes first, so that kubectl can look into a start that fails.
	if err := s.putContext(ctx, s.apiAddress(lead.status), s.keys, !s.request.KeepContext); err != nil {
		return err
	}
	client, err := s.client(lead)
	if err != nil {
		return err
	}
	return s.watched(ctx, s.where((*member).stays), func(ctx context.Context) error {
		if err := s.bootstrap(ctx, lead, client); err != nil {
			return err
		}
		for _, m := range s.where((*member).stays) {
			if err := s.uncordon(ctx, client, m); err != nil {
				return err
			}
		}
		return s.complete(ctx, client)
	})
}

// complete installs addons and joins nodes side by side, and waits meanwhile.
func (s *start) complete(ctx context.Context, client *kube.Client) error {
	staying := s.where((*member).stays)
	installer := s.installer(client, s.imageStores(staying))
	installer.Allow = s.consent.allow
	var installed sync.WaitGroup
	installed.Add(1)
	group, ctx := errgroup.WithContext(ctx)
	// Addons live on the first node.
	withAddons := s.members[0].stays() && !s.request.withoutAddons
	group.Go(func() error {
		defer installed.Done()
		if !withAddons {
			return nil
		}
		return s.finishExtras(ctx, installer)
	})
	group.Go(func() error {
		if err := s.join(ctx); err != nil {
			return err
		}
		if s.pristine && slices.Contains(s.request.Wait, ready.APIServer) {
			group.Go(func() error {
				installed.Wait()
				return s.Env.Report.Span("baseline", func() error { return s.saveBaseline(ctx) })
			})
		}
		return s.await(ctx, staying, s.request.Wait)
	})
	return group.Wait()
}

func (s *start) bootstrap(ctx context.Context, lead *member, client *kube.Client) error {
	controlPlanes := []driver.Runner{lead.runner}
	for _, m := range s.where(func(m *member) bool { return m.servesAPI() && m != lead }) {
		controlPlanes = append(controlPlanes, m.runner)
	}
	if err := s.kubeadm(lead).Finish(ctx, kubeadm.Finishing{
		Client: client, ControlPlanes: controlPlanes, Nodes: nodesOf(s.where((*member).stays)), New: !s.Profile.Bootstrapped, Report: s.Env.Report,
	}); err != nil {
		return err
	}
	s.Profile.Bootstrapped, s.Profile.Unfinished = true, ""
	for _, m := range s.where(func(m *member) bool { return m.active() && !m.joinsLater() }) {
		m.Joined = true
	}
	return s.save()
}

func (s *start) waiter(m *member) ready.Cluster {
	return ready.Cluster{Kubernetes: s.Profile.Kubernetes, Node: *m.Node, Elects: s.Profile.VirtualIP.IsValid(), Host: s.host, Runner: m.runner}
}

// await returns when the conditions hold on each of the members, and at the address in the kubeconfig.
func (s *start) await(ctx context.Context, members []*member, conditions []ready.Condition) error {
	lead := s.lead()
	if err := sideBySide(ctx, members, func(ctx context.Context, m *member) (err error) {
		waiter, through := s.waiter(m), lead
		if m.ControlPlane {
			through = m
		}
		if m == lead {
			waiter.Report = s.Env.Report
		}
		if waiter.Client, err = s.client(through); err == nil {
			err = waiter.Wait(ctx, ready.For(*m.Node, s.Profile.Kubernetes, conditions))
		}
		if err != nil && len(s.members) > 1 {
			return fmt.Errorf("on %s: %w", m.Name, err)
		}
		return err
	}); err != nil || s.apiAddress(lead.status) == lead.status.APIAddress || !slices.Contains(conditions, ready.APIServer) {
		return err
	}
	return kube.Retry(ctx, func() error {
		shared, err := kube.New(s.apiAddress(lead.status), s.keys)
		if err != nil {
			return err
		}
		// A request that is under way when the address moves is never answered.
		ctx, cancel := context.WithTimeout(ctx, s.host.Stretch(3*time.Second))
		defer cancel()
		return shared.Check(ctx, "/readyz")
	})
}

func (s *start) waitTimeout() time.Duration {
	return cmp.Or(s.request.WaitTimeout, s.host.Stretch(DefaultWaitTimeout))
}

// watched runs work until the time is up, or a component on one of the first few members is seen to crash.
func (s *start) watched(ctx context.Context, members []*member, work func(context.Context) error) error {
	timeout := s.waitTimeout()
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	group, groupCtx := errgroup.WithContext(limited)
	for _, m := range members[:min(len(members), atOnce)] {
		waiter := s.waiter(m)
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
	return s.blameExit(ctx, err)
}
