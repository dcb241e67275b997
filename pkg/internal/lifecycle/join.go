package lifecycle

import (
	"context"

	"devk/pkg/internal/etcd"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/kubeadm"
	"devk/pkg/internal/msg"
	"devk/pkg/internal/reason"
)

// join adds the new members of etcd one by one, as etcd asks, and then the workers side by side.
func (s *start) join(ctx context.Context) error {
	step := func(m *member, work func() error) error {
		err := s.Env.Report.Step("join "+m.Name, msg.New("Joining the node {name}", "name", m.Name), work)
		return reason.Bootstrap.Wrap(err, "Could not set up Kubernetes on {name}", "name", m.Name)
	}
	for _, m := range s.where(func(m *member) bool { return m.stays() && m.joinsLater() && m.Etcd }) {
		if err := step(m, func() error { return s.joinEtcd(ctx, m) }); err != nil {
			return err
		}
	}
	workers := s.where(func(m *member) bool { return m.stays() && m.joinsLater() })
	if err := sideBySide(ctx, workers, func(ctx context.Context, m *member) error {
		return step(m, func() error { return s.configure(ctx, m, true) })
	}); err != nil || len(workers) == 0 {
		return err
	}
	for _, m := range workers {
		m.Joined = true
	}
	return s.save()
}

// voter is a full member of etcd that is up.
func (s *start) voter() *member {
	return s.prefer(func(m *member) bool { return m.active() && m.Etcd && !m.joinsLater() })
}

func (s *start) etcd() etcd.Client { return etcd.Client{Runner: s.voter().runner} }

// joinEtcd begins afresh whatever an earlier try has left. Etcd refuses changes for some seconds after each.
func (s *start) joinEtcd(ctx context.Context, m *member) error {
	sponsor, client := s.voter(), s.etcd()
	if err := kube.Retry(ctx, func() error {
		if err := client.Announce(ctx, sponsor.peer()); err != nil {
			return err
		}
		// A member must have lost its vote before it loses its data.
		return client.Remove(ctx, m.peer())
	}); err != nil {
		return err
	}
	if err := m.run(ctx, kubeadm.WipeEtcd); err != nil {
		return err
	}
	if err := kube.Retry(ctx, func() (err error) {
		m.Peers, err = client.AddLearner(ctx, m.peer())
		return err
	}); err != nil {
		return err
	}
	if err := s.configure(ctx, m, true); err != nil {
		return err
	}
	if err := kube.Retry(ctx, func() error { return client.Promote(ctx, m.peer()) }); err != nil {
		return err
	}
	m.Joined = true
	return s.save()
}
