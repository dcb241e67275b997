package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/node/etcd"
	"devk/pkg/internal/node/kubeadm"
	"devk/pkg/internal/node/snapshot"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/parallel"
)

// restoreSnapshot is atomic.
func (r *Run) restoreSnapshot(ctx context.Context, name string) error {
	saved, err := r.Snapshots().Info(name)
	if err != nil {
		return err
	}
	items, err := r.Snapshots().Items(name)
	if err != nil {
		return err
	}
	now := r.describeState("")
	return r.Env.Report.Step("restore", msg.New("Restoring the snapshot {name}", "name", name), func() error {
		if saved.Settings != now.Settings {
			if err := r.onAll(ctx, kubeadm.ForgetAPIChanges); err != nil {
				return err
			}
		}
		if err := r.restore(ctx, name, items); err != nil {
			return err
		}
		for _, addon := range slices.Concat(now.Addons, saved.Addons) {
			r.Profile.SetAddon(addon, slices.Contains(saved.Addons, addon))
		}
		return r.Save()
	})
}

// reset sets Kubernetes up again on an empty etcd if the baseline no longer fits the spec.
func (r *Run) reset(ctx context.Context) error {
	return r.Env.Report.Step("reset", msg.New("Resetting the cluster {name}", "name", r.Profile.Name), func() error {
		return r.restore(ctx, snapshot.Baseline, r.baseline())
	})
}

// baseline is empty if there is none that fits. Addons that it lacks are installed later.
func (r *Run) baseline() []etcd.Item {
	saved, err := r.Snapshots().Info(snapshot.Baseline)
	now := r.describeState("")
	if err != nil || saved.Settings != now.Settings || !maps.Equal(saved.Nodes, now.Nodes) ||
		slices.ContainsFunc(saved.Addons, func(addon string) bool { return !r.Profile.Addons[addon] }) {
		return nil
	}
	items, err := r.Snapshots().Items(snapshot.Baseline)
	if err != nil {
		return nil
	}
	return items
}

// restore saves the present state as the snapshot Undo before it changes anything.
// Removing that is what makes the restore count.
func (r *Run) restore(ctx context.Context, name string, items []etcd.Item) error {
	if err := r.checkSpecMounts(); err != nil {
		return err
	}
	afresh := len(items) == 0
	if err := snapshot.ExplainMounts(r.swap(ctx, name, items, afresh)); err != nil {
		// After a signal, the next start does this.
		if ctx.Err() == nil {
			undone, script := r.undoRestore(ctx), resumeKubelet()
			if undone == nil {
				script += "\n" + snapshot.FreeStaged()
			}
			err = errors.Join(err, undone, r.onAll(ctx, script))
		}
		return reason.Snapshot.Wrap(err, "Could not restore the cluster's state")
	}
	r.pristine = afresh
	return parallel.Each(ctx, r.members, func(ctx context.Context, m *member) error {
		return m.run(ctx, snapshot.Script(name, snapshot.EmptyScratch)+"\n"+kubeadm.StartKubelet(afresh && m.ControlPlane)+"\n"+string(snapshot.Tidy))
	})
}

func (r *Run) swap(ctx context.Context, name string, items []etcd.Item, afresh bool) error {
	report, halt := r.Env.Report, snapshot.Halt
	if afresh {
		halt = snapshot.HaltAll
	}
	if err := r.awaitRestarts(ctx); err != nil {
		return err
	}
	for _, step := range []snapshot.Step{snapshot.Stage, halt} {
		if err := report.Span(string(step), func() error { return r.onAll(ctx, snapshot.Script(name, step)) }); err != nil {
			return err
		}
	}
	now, err := r.items(ctx)
	if err != nil {
		return err
	}
	if err := r.Snapshots().Save(r.describeState(snapshot.Undo), snapshot.Lasting(now)); err != nil {
		return err
	}
	if err := r.onAll(ctx, snapshot.Script(name, snapshot.SetAside)); err != nil {
		return err
	}
	if afresh {
		r.Profile.Bootstrapped = false
		if err := r.Save(); err != nil {
			return err
		}
	} else {
		now = snapshot.Changeable(now)
	}
	if err := report.Span("objects", func() error { return r.etcd().Rewrite(ctx, now, snapshot.Halted(items, now, halt)) }); err != nil {
		return err
	}
	if err := r.onAllWithNotes(ctx, snapshot.Script(name, snapshot.Install)); err != nil {
		return err
	}
	if err := r.Snapshots().Remove(snapshot.Undo); err != nil || afresh {
		return err
	}
	err = report.Span("discovery", func() error { return r.awaitDiscovery(ctx, snapshot.DroppedGroups(now, items)) })
	r.Env.Log.Debug("waited for the API server to drop the kinds that have gone", "error", err)
	return nil
}

// awaitDiscovery lets the API servers take down the API groups that have gone, before the controller manager starts.
// Hundreds of them keep a server busy, and the controller manager exits if that server is not healthy within ten seconds.
func (r *Run) awaitDiscovery(ctx context.Context, dropped []string) error {
	if len(dropped) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, r.host.Stretch(time.Minute))
	defer cancel()
	// An API server that this command has replaced may not run until the kubelet does.
	running := r.where(func(m *member) bool { return m.ServesAPI() && !m.restarted })
	return parallel.Each(ctx, running, func(ctx context.Context, m *member) error {
		client, err := r.client(m)
		if err != nil {
			return err
		}
		return kube.RetryEvery(ctx, 100*time.Millisecond, func() error {
			served, err := kube.Get[metav1.APIGroupList](ctx, client, "/apis")
			if err != nil {
				return err
			}
			for _, group := range served.Groups {
				if slices.Contains(dropped, group.Name) {
					return fmt.Errorf("it still lists the API group %s", group.Name)
				}
			}
			return client.Check(ctx, "/healthz")
		})
	})
}

// undoRestore takes back a restore that did not finish.
func (r *Run) undoRestore(ctx context.Context) error {
	store := r.Snapshots()
	if !store.Has(snapshot.Undo) {
		return nil
	}
	return r.Env.Report.Step("undo", msg.New("Undoing a restore that was cut short"), func() error {
		before, err := store.Items(snapshot.Undo)
		if err != nil {
			return err
		}
		// After a reboot, etcd needs the kubelet in order to start.
		if err := r.awaitEtcd(ctx, r.etcd().Check); err != nil {
			return err
		}
		if err := r.onAll(ctx, snapshot.Script(snapshot.Undo, snapshot.HaltAll)); err != nil {
			return err
		}
		now, err := r.items(ctx)
		if err == nil {
			err = r.etcd().Rewrite(ctx, snapshot.Changeable(now), snapshot.Halted(before, now, snapshot.HaltAll))
		}
		if err == nil {
			err = r.onAll(ctx, snapshot.Script(snapshot.Undo, snapshot.PutBack))
		}
		if err == nil {
			err = store.Remove(snapshot.Undo)
		}
		if err != nil {
			return err
		}
		return r.onAll(ctx, snapshot.Script(snapshot.Undo, snapshot.Tidy)+"\n"+kubeadm.StartKubelet(false))
	})
}
