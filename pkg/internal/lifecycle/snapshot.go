package lifecycle

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"devk/pkg/driver"
	"devk/pkg/internal/etcd"
	"devk/pkg/internal/files"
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
	_, err = e.Start(ctx, name, StartRequest{Wait: ready.Usable(), KeepContext: true, KeepSettings: true, interlude: work})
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
		if err := s.checkMounts(ctx); err != nil {
			return err
		}
		return e.Report.Step("snapshot", msg.New("Saving the snapshot {name}", "name", snapshotName), func() error {
			err := cmp.Or(s.saveFrozen(ctx, snapshotName), s.onAll(context.WithoutCancel(ctx), resumeKubelet))
			if err != nil {
				s.freeStaged(ctx)
			}
			return reason.Snapshot.Wrap(err, "Could not save the snapshot {name}", "name", snapshotName)
		})
	})
}

// spareKubernetes keeps awake the containers that make the cluster, none of which writes to a volume.
const spareKubernetes = "spared=$(crictl ps --quiet --namespace '^kube-system$' --name '^(etcd|kube-(apiserver|controller-manager|scheduler|proxy)|coredns)$')\n"

// saveFrozen freezes the pods of all nodes before it copies from any, and leaves them frozen.
func (s *start) saveFrozen(ctx context.Context, name string) error {
	if err := s.Snapshots().Unlist(name); err != nil {
		return err
	}
	if err := s.Env.Report.Span("freeze", func() error { return s.onAll(ctx, spareKubernetes+pauseScript()) }); err != nil {
		return err
	}
	if err := s.Env.Report.Span("volumes", func() error { return s.onAll(ctx, snapshot.Script(name, snapshot.Save)) }); err != nil {
		return err
	}
	return s.saveObjects(ctx, name)
}

// checkMounts refuses to save what could not be restored.
func (s *start) checkMounts(ctx context.Context) error {
	return cmp.Or(s.checkSpecMounts(), explainMounts(s.onAll(ctx, snapshot.Script(snapshot.Baseline, snapshot.CheckMounts))))
}

// checkSpecMounts finds a folder of this computer above the volumes, which a node cannot tell from a disk of its own.
func (s *start) checkSpecMounts() error {
	for _, mount := range s.Profile.Mounts {
		if strings.HasPrefix(snapshot.Volumes+"/", mount.Node+"/") || strings.HasPrefix(mount.Node, snapshot.Volumes+"/") {
			return mountInWay(mount.Host + ":" + mount.Node)
		}
	}
	return nil
}

func mountInWay(mount string) error {
	return reason.MountInWay.New("The mount {mount} is in the way of the node's volumes", "mount", mount)
}

func explainMounts(err error) error {
	if mounts, found := snapshot.MountsInWay(err); found {
		return mountInWay(mounts)
	}
	return err
}

// freeStaged frees the room of backups and snapshots that were cut short. What it cannot free waits for the next command.
func (s *start) freeStaged(ctx context.Context) {
	// The profile's lock is held, so no other command is writing one of these.
	entries, _ := os.ReadDir(s.Dir())
	for _, entry := range entries {
		if files.IsPartial(entry.Name()) {
			_ = os.Remove(filepath.Join(s.Dir(), entry.Name()))
		}
	}
	if slices.ContainsFunc(s.members, func(m *member) bool { return !m.active() }) {
		return
	}
	for _, name := range s.Snapshots().Unlisted() {
		err := s.onAll(ctx, "systemctl start containerd\n"+snapshot.Script(name, snapshot.Discard))
		if err == nil {
			err = s.Snapshots().Remove(name)
		}
		s.Env.Log.Debug("freed an unfinished snapshot", "name", name, "error", err)
	}
}

// DeleteSnapshot needs the nodes to run, since they hold its volumes and images.
func (e Env) DeleteSnapshot(ctx context.Context, name, snapshotName string) error {
	if err := snapshot.CheckName(snapshotName); err != nil {
		return err
	}
	return e.Locked(ctx, name, func(c *Cluster) error {
		store := c.Snapshots()
		if _, err := store.Info(snapshotName); reason.NoSnapshot.Is(err) && !slices.Contains(store.Unlisted(), snapshotName) {
			return err
		}
		onNodes := func(script string) error {
			return despiteFailures(c.Profile.Nodes, func(_ int, node profile.Node) error {
				return c.OnNode(ctx, node.Name, func(runner driver.Runner) error {
					_, err := provision.Apply(ctx, runner, script)
					return explainMounts(err)
				})
			})
		}
		// This also shows that every node runs, before the snapshot ends.
		check := ""
		if !store.Has(snapshot.Undo) {
			check = snapshot.FreeStaged()
		}
		return e.Report.Step("snapshot", msg.New("Deleting the snapshot {name}", "name", snapshotName), func() error {
			if err := onNodes(check); err != nil {
				return err
			}
			// From here on no restore can take a snapshot that is half gone.
			if err := store.Unlist(snapshotName); err != nil {
				return err
			}
			if err := onNodes(snapshot.Script(snapshotName, snapshot.Discard)); err != nil {
				return err
			}
			return store.Remove(snapshotName)
		})
	})
}
