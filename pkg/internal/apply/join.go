package apply

import (
	"context"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/node/etcd"
	"devk/pkg/internal/node/kubeadm"
	"devk/pkg/internal/plan"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/parallel"
)

func (r *Run) joinStep(m *member, work func(*member) error) error {
	err := r.Env.Report.Step("join "+m.Name, msg.New("Joining the node {name}", "name", m.Name), func() error { return work(m) })
	return reason.Bootstrap.Wrap(err, "Could not set up Kubernetes on {name}", "name", m.Name)
}

func (r *Run) joinWorkers(ctx context.Context, action plan.JoinWorkers) error {
	if err := parallel.Each(ctx, action.Nodes, func(ctx context.Context, name string) error {
		return r.joinStep(r.member(name), func(m *member) error { return r.configure(ctx, m, true) })
	}); err != nil {
		return err
	}
	for _, name := range action.Nodes {
		r.member(name).Joined = true
	}
	return r.Save()
}

// voter is a full member of etcd that is up.
func (r *Run) voter() *member {
	return r.prefer(func(m *member) bool { return m.Active() && m.Etcd && !m.JoinsLater() })
}

func (r *Run) etcd() etcd.Client { return etcd.Client{Runner: r.voter().runner} }

// joinEtcd begins afresh whatever an earlier try has left. Etcd refuses changes for some seconds after each.
func (r *Run) joinEtcd(ctx context.Context, m *member) error {
	sponsor, client := r.voter(), r.etcd()
	if err := kube.Retry(ctx, func() error {
		if err := client.Announce(ctx, sponsor.peer()); err != nil {
			return err
		}
		// A member must have lost its vote before it loses its data.
		return client.Remove(ctx, m.peer())
	}); err != nil {
		return err
	}
	if err := m.run(ctx, kubeadm.WipeEtcd()); err != nil {
		return err
	}
	if err := kube.Retry(ctx, func() (err error) {
		m.Peers, err = client.AddLearner(ctx, m.peer())
		return err
	}); err != nil {
		return err
	}
	if err := r.configure(ctx, m, true); err != nil {
		return err
	}
	if err := kube.Retry(ctx, func() error { return client.Promote(ctx, m.peer()) }); err != nil {
		return err
	}
	m.Joined = true
	return r.Save()
}
