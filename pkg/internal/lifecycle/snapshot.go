package lifecycle

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"devk/pkg/driver"
	"devk/pkg/internal/etcd"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/msg"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/provision"
	"devk/pkg/internal/ready"
	"devk/pkg/internal/reason"
	"devk/pkg/internal/snapshot"
)

// Snapshots opens the cluster's.
func (c *Cluster) Snapshots() snapshot.Store { return snapshot.Store{ProfileDir: c.Dir()} }

// withInterlude is a start of a cluster that runs, with work on all its nodes before the wait.
func (e Env) withInterlude(ctx context.Context, name string, work func(context.Context, *start) error) error {
	c, err := e.Open(name)
	if err != nil {
		return err
	}
	if !c.Profile.Bootstrapped || slices.ContainsFunc(c.Profile.Nodes, func(node profile.Node) bool { return !node.Joined || node.Leaving() }) {
		return reason.NotRunning.New("The cluster {name} has a start to finish", "name", name).WithFix("Run: {command}", "command", "devk start -p "+name)
	}
	_, err = e.Start(ctx, name, StartRequest{Wait: ready.Usable(), KeepContext: true, interlude: work})
	return err
}

// requireRunning is for an interlude, which wakes no node.
func (s *start) requireRunning(ctx context.Context) error {
	return sideBySide(ctx, s.where(func(m *member) bool { return m.status.State != driver.Running }), func(ctx context.Context, m *member) error {
		_, _, err := s.Running(ctx, m.Name)
		return err
	})
}

func (s *start) onAll(ctx context.Context, script string) error {
	return sideBySide(ctx, s.where((*member).active), func(ctx context.Context, m *member) error { return m.run(ctx, script) })
}

// run runs a script that may call the functions of provision.Apply.
func (m *member) run(ctx context.Context, script string) error {
	_, err := provision.Apply(ctx, m.runner, script)
	return err
}

// awaitEtcd repeats a call while etcd is still starting.
func (s *start) awaitEtcd(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, s.waitTimeout())
	defer cancel()
	return kube.Retry(ctx, func() error { return call(ctx) })
}

func (s *start) items(ctx context.Context) (items []etcd.Item, err error) {
	err = s.awaitEtcd(ctx, func(ctx context.Context) (err error) {
		items, err = s.etcd().Items(ctx)
		return err
	})
	return items, err
}

func (s *start) describeState(name string) snapshot.Info {
	p := s.Profile
	info := snapshot.Info{Name: name, Created: time.Now().UTC().Truncate(time.Second), Nodes: map[string]string{}}
	for _, node := range p.Nodes {
		info.Nodes[node.Name] = node.Version
	}
	for _, addon := range slices.Sorted(maps.Keys(p.Addons)) {
		if p.Addons[addon] {
			info.Addons = append(info.Addons, addon)
		}
	}
	info.Settings = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, p.Kubernetes, p.Nodes[0].IP, p.VirtualIP, s.keys.CA.Cert)))
	return info
}

func (s *start) saveObjects(ctx context.Context, name string) error {
	items, err := s.items(ctx)
	if err != nil {
		return err
	}
	return s.Snapshots().Save(s.describeState(name), snapshot.Lasting(items))
}

// saveBaseline keeps what a reset goes back to, once the API server has made all its own objects.
func (s *start) saveBaseline(ctx context.Context) error {
	client, err := s.client(s.lead())
	if err != nil {
		return err
	}
	waiter := s.waiter(s.lead())
	waiter.Client = client
	if err := waiter.Wait(ctx, []ready.Condition{ready.APIServer}); err != nil {
		return err
	}
	return s.saveObjects(ctx, snapshot.Baseline)
}

const resumeKubelet = resumeScript + "systemctl start --no-block kubelet"

// SaveSnapshot keeps the cluster's objects, volumes and images. Workloads are frozen meanwhile.
func (e Env) SaveSnapshot(ctx context.Context, name, snapshotName string) error {
	if err := snapshot.CheckName(snapshotName); err != nil {
		return err
	}
	return e.withInterlude(ctx, name, func(ctx context.Context, s *start) error {
		if s.Snapshots().Has(snapshotName) {
			return reason.SnapshotMisfit.New("The snapshot {name} exists already", "name", snapshotName)
		}
		return e.Report.Step("snapshot", msg.New("Saving the snapshot {name}", "name", snapshotName), func() error {
			err := s.onAll(ctx, "spared=$(crictl ps --quiet --namespace '^kube-system$')\n"+pauseScript)
			if err == nil {
				err = s.onAll(ctx, snapshot.Script(snapshotName, snapshot.Save))
			}
			if err == nil {
				err = s.saveObjects(ctx, snapshotName)
			}
			err = cmp.Or(err, s.onAll(context.WithoutCancel(ctx), resumeKubelet))
			return reason.Snapshot.Wrap(err, "Could not save the snapshot {name}", "name", snapshotName)
		})
	})
}

// DeleteSnapshot needs the nodes to run, since they hold its volumes and images.
func (e Env) DeleteSnapshot(ctx context.Context, name, snapshotName string) error {
	if err := snapshot.CheckName(snapshotName); err != nil {
		return err
	}
	return e.Locked(ctx, name, func(c *Cluster) error {
		if _, err := c.Snapshots().Info(snapshotName); reason.NoSnapshot.Is(err) {
			return err
		}
		return e.Report.Step("snapshot", msg.New("Deleting the snapshot {name}", "name", snapshotName), func() error {
			if err := despiteFailures(c.Profile.Nodes, func(_ int, node profile.Node) error {
				return c.OnNode(ctx, node.Name, func(runner driver.Runner) error {
					_, err := provision.Apply(ctx, runner, snapshot.Script(snapshotName, snapshot.Discard))
					return err
				})
			}); err != nil {
				return err
			}
			return c.Snapshots().Remove(snapshotName)
		})
	})
}
