package lifecycle

import (
	"context"
	"errors"
	"maps"
	"slices"

	"devk/pkg/internal/etcd"
	"devk/pkg/internal/kubeadm"
	"devk/pkg/internal/msg"
	"devk/pkg/internal/reason"
	"devk/pkg/internal/snapshot"
)

// RestoreSnapshot returns the cluster to a snapshot, wholly or not at all.
func (e Env) RestoreSnapshot(ctx context.Context, name, snapshotName string) error {
	if err := snapshot.CheckName(snapshotName); err != nil {
		return err
	}
	return e.withInterlude(ctx, name, func(ctx context.Context, s *start) error {
		saved, err := s.Snapshots().Info(snapshotName)
		if err != nil {
			return err
		}
		now := s.describeState("")
		if err := saved.CheckFits(now); err != nil {
			return err
		}
		items, err := s.Snapshots().Items(snapshotName)
		if err != nil {
			return err
		}
		return e.Report.Step("restore", msg.New("Restoring the snapshot {name}", "name", snapshotName), func() error {
			if saved.Settings != now.Settings {
				if err := s.onAll(ctx, kubeadm.ForgetAPIChanges); err != nil {
					return err
				}
			}
			if err := s.restore(ctx, snapshotName, items); err != nil {
				return err
			}
			for _, addon := range slices.Concat(now.Addons, saved.Addons) {
				s.Profile.SetAddon(addon, slices.Contains(saved.Addons, addon))
			}
			return s.save()
		})
	})
}

// Reset returns the cluster to how it was when it had just started. If the baseline
// no longer fits the spec, Kubernetes is set up again on an empty etcd.
func (e Env) Reset(ctx context.Context, name string) error {
	return e.withInterlude(ctx, name, func(ctx context.Context, s *start) error {
		return e.Report.Step("reset", msg.New("Resetting the cluster {name}", "name", name), func() error {
			return s.restore(ctx, snapshot.Baseline, s.baseline())
		})
	})
}

// baseline is empty if there is none that fits. Addons that it lacks are installed later.
func (s *start) baseline() []etcd.Item {
	saved, err := s.Snapshots().Info(snapshot.Baseline)
	now := s.describeState("")
	if err != nil || saved.Settings != now.Settings || !maps.Equal(saved.Nodes, now.Nodes) ||
		slices.ContainsFunc(saved.Addons, func(addon string) bool { return !s.Profile.Addons[addon] }) {
		return nil
	}
	items, err := s.Snapshots().Items(snapshot.Baseline)
	if err != nil {
		return nil
	}
	return items
}

// restore saves the present state as the snapshot Undo before it changes anything.
// Removing that is what makes the restore count.
func (s *start) restore(ctx context.Context, name string, items []etcd.Item) error {
	if err := s.checkSpecMounts(); err != nil {
		return err
	}
	afresh := len(items) == 0
	if err := explainMounts(s.swap(ctx, name, items, afresh)); err != nil {
		// After a signal, the next start does this.
		if ctx.Err() == nil {
			undone, script := s.undoRestore(ctx), resumeKubelet
			if undone == nil {
				script += "\n" + snapshot.FreeStaged()
			}
			err = errors.Join(err, undone, s.onAll(ctx, script))
		}
		return reason.Snapshot.Wrap(err, "Could not restore the cluster's state")
	}
	s.pristine = afresh
	return sideBySide(ctx, s.members, func(ctx context.Context, m *member) error {
		return m.run(ctx, snapshot.Script(name, snapshot.EmptyScratch)+"\n"+kubeadm.StartKubelet(afresh && m.ControlPlane)+"\n"+string(snapshot.Tidy))
	})
}

func (s *start) swap(ctx context.Context, name string, items []etcd.Item, afresh bool) error {
	report, halt := s.Env.Report, snapshot.Halt
	if afresh {
		halt = snapshot.HaltAll
	}
	for _, step := range []snapshot.Step{snapshot.Stage, halt} {
		if err := report.Span(string(step), func() error { return s.onAll(ctx, snapshot.Script(name, step)) }); err != nil {
			return err
		}
	}
	now, err := s.items(ctx)
	if err != nil {
		return err
	}
	if err := s.Snapshots().Save(s.describeState(snapshot.Undo), snapshot.Lasting(now)); err != nil {
		return err
	}
	if err := s.onAll(ctx, snapshot.Script(name, snapshot.SetAside)); err != nil {
		return err
	}
	if afresh {
		s.Profile.Bootstrapped = false
		if err := s.save(); err != nil {
			return err
		}
	} else {
		now = snapshot.Changeable(now)
	}
	if err := report.Span("objects", func() error { return s.etcd().Rewrite(ctx, now, items) }); err != nil {
		return err
	}
	if err := s.onAll(ctx, snapshot.Script(name, snapshot.Install)); err != nil {
		return err
	}
	return s.Snapshots().Remove(snapshot.Undo)
}

// undoRestore takes back a restore that did not finish.
func (s *start) undoRestore(ctx context.Context) error {
	store := s.Snapshots()
	if !store.Has(snapshot.Undo) {
		return nil
	}
	if len(s.where(func(m *member) bool { return m.leftOut })) > 0 {
		return reason.Snapshot.New("A restore was cut short, and cannot be undone without all of its nodes").WithFix("Bring them back, or remove the cluster with: devk delete -p {name}", "name", s.Profile.Name)
	}
	return s.Env.Report.Step("undo", msg.New("Undoing a restore that was cut short"), func() error {
		before, err := store.Items(snapshot.Undo)
		if err != nil {
			return err
		}
		// After a reboot, etcd needs the kubelet in order to start.
		if err := s.awaitEtcd(ctx, s.etcd().Check); err != nil {
			return err
		}
		if err := s.onAll(ctx, snapshot.Script(snapshot.Undo, snapshot.HaltAll)); err != nil {
			return err
		}
		now, err := s.items(ctx)
		if err == nil {
			err = s.etcd().Rewrite(ctx, snapshot.Changeable(now), before)
		}
		if err == nil {
			err = s.onAll(ctx, snapshot.Script(snapshot.Undo, snapshot.PutBack))
		}
		if err == nil {
			err = store.Remove(snapshot.Undo)
		}
		if err != nil {
			return err
		}
		return s.onAll(ctx, snapshot.Script(snapshot.Undo, snapshot.Tidy)+"\n"+kubeadm.StartKubelet(false))
	})
}
