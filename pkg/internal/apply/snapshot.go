package apply

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/kube/ready"
	"devk/pkg/internal/node/etcd"
	"devk/pkg/internal/node/provision"
	"devk/pkg/internal/node/snapshot"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/files"
	"devk/pkg/internal/sys/parallel"
)

// awaitEtcd repeats a call while etcd is still starting.
func (r *Run) awaitEtcd(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, r.waitTimeout())
	defer cancel()
	return kube.Retry(ctx, func() error { return call(ctx) })
}

// awaitRestarts comes before a step that stops the kubelets, which may have yet to start etcd.
func (r *Run) awaitRestarts(ctx context.Context) error {
	if !slices.ContainsFunc(r.members, func(m *member) bool { return m.restarted }) {
		return nil
	}
	return r.awaitEtcd(ctx, r.etcd().Check)
}

func (r *Run) items(ctx context.Context) (items []etcd.Item, err error) {
	err = r.awaitEtcd(ctx, func(ctx context.Context) (err error) {
		items, err = r.etcd().Items(ctx)
		return err
	})
	return items, err
}

func (r *Run) describeState(name string) snapshot.Info {
	return snapshot.Describe(name, r.Profile, r.keys.CA.Cert)
}

func resumeKubelet() string { return provision.Resume() + "systemctl start --no-block kubelet" }

// saveBaseline waits until the API server has made all its own objects. It keeps a baseline that a reset has just used.
func (r *Run) saveBaseline(ctx context.Context) error {
	if !r.pristine || !slices.Contains(r.options.Wait, ready.APIServer) {
		return nil
	}
	return r.Env.Report.Span("baseline", func() error {
		waiter := r.waiter(r.lead())
		waiter.Client = r.api
		if err := waiter.Wait(ctx, []ready.Condition{ready.APIServer}); err != nil {
			return err
		}
		items, err := r.items(ctx)
		if err != nil {
			return err
		}
		r.keepSeed(ctx, items)
		return r.Snapshots().Save(r.describeState(snapshot.Baseline), snapshot.Lasting(items))
	})
}

func (r *Run) saveSnapshot(ctx context.Context, name string) error {
	if err := r.checkMounts(ctx); err != nil {
		return err
	}
	return r.Env.Report.Step("snapshot", msg.New("Saving the snapshot {name}", "name", name), func() error {
		err := cmp.Or(r.saveFrozen(ctx, name), r.onAll(context.WithoutCancel(ctx), resumeKubelet()))
		if err != nil {
			r.freeStaged(ctx)
		}
		return reason.Snapshot.Wrap(err, "Could not save the snapshot {name}", "name", name)
	})
}

// saveFrozen freezes the pods of all nodes before it copies from any, and leaves them frozen.
func (r *Run) saveFrozen(ctx context.Context, name string) error {
	if err := r.Snapshots().Unlist(name); err != nil {
		return err
	}
	if err := r.awaitRestarts(ctx); err != nil {
		return err
	}
	if err := r.Env.Report.Span("freeze", func() error { return r.onAll(ctx, provision.PauseWorkloads()) }); err != nil {
		return err
	}
	items, err := r.items(ctx)
	if err != nil {
		return err
	}
	script := snapshot.SaveScript(name, snapshot.DataFolders(items))
	if err := r.Env.Report.Span("volumes", func() error { return r.onAllWithNotes(ctx, script) }); err != nil {
		return err
	}
	return r.Snapshots().Save(r.describeState(name), snapshot.Lasting(items))
}

// onAllWithNotes runs a snapshot's step on every node, and passes on what the step has to tell the user.
func (r *Run) onAllWithNotes(ctx context.Context, script string) error {
	outputs := make([]string, len(r.members))
	err := parallel.All(r.members, func(i int, m *member) (err error) {
		outputs[i], err = provision.Output(ctx, m.runner, script)
		return err
	})
	notes := snapshot.ReadNotes(outputs)
	for _, folder := range notes.LeftOut {
		r.Env.Report.Info("Snapshots leave the volume at {path} alone, since it is not a plain folder on a machine of devk's",
			"path", folder)
	}
	for _, image := range notes.Images {
		r.Env.Report.Info("The image {image} had been removed, and is back as it was in the snapshot", "image", image)
	}
	return err
}

// checkMounts refuses to save what could not be restored.
func (r *Run) checkMounts(ctx context.Context) error {
	return cmp.Or(r.checkSpecMounts(), snapshot.ExplainMounts(r.onAll(ctx, snapshot.Script(snapshot.Baseline, snapshot.CheckMounts))))
}

// checkSpecMounts finds a folder of this computer above the volumes, which a node cannot tell from a disk of its own.
func (r *Run) checkSpecMounts() error {
	for _, node := range r.Profile.Nodes {
		for _, mount := range r.Profile.MountsOf(node) {
			if snapshot.Within(snapshot.Volumes, mount.Node) || snapshot.Within(mount.Node, snapshot.Volumes) {
				return snapshot.MountInWay(mount.Host + ":" + mount.Node)
			}
		}
	}
	return nil
}

// freeStaged frees the room of backups and snapshots that were cut short. What it cannot free waits for the next command.
func (r *Run) freeStaged(ctx context.Context) {
	// The profile's lock is held, so no other command is writing one of these.
	entries, _ := os.ReadDir(r.Dir())
	for _, entry := range entries {
		if files.IsPartial(entry.Name()) {
			_ = os.Remove(filepath.Join(r.Dir(), entry.Name()))
		}
	}
	if slices.ContainsFunc(r.members, func(m *member) bool { return !m.Active() }) {
		return
	}
	for _, name := range r.Snapshots().Unlisted() {
		err := r.onAll(ctx, "systemctl start containerd\n"+snapshot.Script(name, snapshot.Discard))
		if err == nil {
			err = r.Snapshots().Remove(name)
		}
		r.Env.Log.Debug("freed an unfinished snapshot", "name", name, "error", err)
	}
}
