package apply

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"devk/pkg/driver"
	"devk/pkg/internal/node/etcd"
	"devk/pkg/internal/node/kubeadm"
	"devk/pkg/internal/node/snapshot"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
	"devk/pkg/internal/sys/parallel"
	"devk/pkg/internal/workload/prepared"
)

// startKubelet ends a node's changes. The API server of a cluster that begins from a snapshot waits until etcd has the snapshot's
// objects, or it and the kubelet would first make some of their own in the same places.
func startKubelet(p *state.Profile, m *member, afresh bool) string {
	script := kubeadm.StartKubelet(afresh && m.ControlPlane)
	if m.ControlPlane && p.OriginPending {
		// An import that was killed may have left an API server running, which the kubelet would end only at some later moment.
		halt := "if systemctl is-active --quiet kubelet; then (\n" + snapshot.Script(snapshot.Origin, snapshot.HaltAll) + "\n) fi"
		script = halt + "\n" + kubeadm.HoldAPIServer + "\n" + script
	}
	return script
}

// origin gives a cluster whose etcd is new the snapshot that it was created from.
type origin struct {
	states states
	host   driver.Host
	// incoming is nil once the nodes have the snapshot.
	incoming *prepared.Import
	// servesAPI returns once pods on the lead control plane can reach the API server through its Service.
	servesAPI func(context.Context) error
}

// finisher runs kubeadm's phases, and calls beforeControllers before it lets the controllers start.
type finisher func(beforeControllers func(context.Context) error) error

// around lets finish run kubeadm's phases amid the snapshot's objects. The control plane starts while the volumes and images are loaded.
func (o origin) around(ctx context.Context, finish finisher) error {
	names, items, err := o.items()
	if err != nil {
		return err
	}
	settled, err := snapshot.Settle(items, o.states.roster.profile.Nodes, o.states.keys.CA.Cert, time.Now())
	if err != nil {
		return reason.Snapshot.Wrap(err, "Could not restore the cluster's state")
	}
	group, beside := errgroup.WithContext(ctx)
	loading := &arrivals{ended: make(chan struct{})}
	group.Go(func() error {
		if err := o.load(beside, names, loading); err != nil {
			return err
		}
		close(loading.ended)
		return o.keep(beside, names, items)
	})
	group.Go(func() error { return o.fill(beside, settled, loading, finish) })
	return group.Wait()
}

// fill gives etcd each kind of object in its turn.
func (o origin) fill(ctx context.Context, settled snapshot.Settled, loading *arrivals, finish finisher) error {
	if err := o.put(ctx, "objects", settled.Objects); err != nil {
		return err
	}
	if err := parallel.Each(ctx, o.states.roster.where((*member).ServesAPI), func(ctx context.Context, m *member) error {
		return m.run(ctx, kubeadm.ReleaseAPIServer)
	}); err != nil {
		return err
	}
	if err := finish(func(ctx context.Context) error { return o.putPods(ctx, settled, loading) }); err != nil {
		return err
	}
	return o.put(ctx, "webhooks", settled.Webhooks)
}

// items returns the snapshot's objects with this cluster's names of nodes, and for an import each new name by the old one.
func (o origin) items() (names map[string]string, items []etcd.Item, err error) {
	if o.incoming == nil {
		items, err = o.states.store.Items(snapshot.Origin)
		return nil, items, err
	}
	if names, err = o.incoming.Match(o.states.roster.profile.Nodes); err != nil {
		return nil, nil, err
	}
	return names, snapshot.Renamed(o.incoming.Items, names), nil
}

func (o origin) load(ctx context.Context, names map[string]string, loading *arrivals) error {
	if o.incoming == nil {
		return nil
	}
	return o.states.report.Step("import", msg.New("Loading the snapshot's volumes and images"), func() error {
		outputs, err := parallel.Map(ctx, o.incoming.Nodes, func(ctx context.Context, node prepared.Node) (string, error) {
			m := o.states.roster.named(names[node.Name])
			return o.incoming.Load(ctx, node, m.runner, func(images ...string) {
				if m == o.states.roster.lead() {
					loading.note(images...)
				}
			})
		})
		if err != nil {
			return reason.Snapshot.Wrap(err, "Could not restore the cluster's state")
		}
		o.states.passOn(outputs)
		return nil
	})
}

// keep saves the objects last, since they mark the import as whole. A start that finds none imports again.
func (o origin) keep(ctx context.Context, names map[string]string, items []etcd.Item) error {
	if o.incoming == nil {
		return nil
	}
	return o.states.report.Span("keeping the snapshot", func() error {
		if err := parallel.Each(ctx, o.incoming.Nodes, func(ctx context.Context, node prepared.Node) error {
			return prepared.Keep(ctx, o.states.roster.named(names[node.Name]).runner)
		}); err != nil {
			return reason.Snapshot.Wrap(err, "Could not restore the cluster's state")
		}
		return o.states.store.Save(o.states.describe(snapshot.Origin), items)
	})
}

func (o origin) put(ctx context.Context, what string, items []etcd.Item) error {
	if len(items) == 0 {
		return nil
	}
	err := o.states.report.Span("the snapshot's "+what, func() error {
		return o.states.awaitEtcd(ctx, func(ctx context.Context) error {
			return o.states.roster.etcd().Put(ctx, items, o.host.Stretch(15*time.Second))
		})
	})
	return reason.Snapshot.Wrap(err, "Could not restore the cluster's state")
}
