package apply

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"devk/pkg/internal/artifact/kit"
	"devk/pkg/internal/artifact/ociimage"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/kube/ready"
	"devk/pkg/internal/node/etcd"
	"devk/pkg/internal/node/kubeadm"
	"devk/pkg/internal/node/provision"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/files"
)

func (r *Run) backUpEtcd(ctx context.Context) error {
	backup := freePath(filepath.Join(r.Dir(), "etcd-before-upgrade-from-"+r.Profile.Kubernetes.Version), ".db")
	err := r.Env.Report.Step("backup", msg.New("Saving etcd to {path}", "path", backup), func() error {
		return files.Stream(backup, func(out io.Writer) error { return r.etcd().Backup(ctx, out) })
	})
	return reason.Upgrade.Wrap(err, "Could not save etcd")
}

func (r *Run) upgradeNode(ctx context.Context, m *member, version string) error {
	if err := r.watched(ctx, nil, func(ctx context.Context) error { return kubeadm.PrepareUpgrade(ctx, r.api) }); err != nil {
		return reason.Upgrade.Wrap(err, "Could not install Kubernetes {version} on {name}", "version", version, "name", m.Name)
	}
	if err := r.Env.Report.Step("upgrade "+m.Name, msg.New("Upgrading the node {name} to {version}", "name", m.Name, "version", version), func() error {
		return r.replace(ctx, m, version, r.built)
	}); err != nil {
		return r.failUpgrade(ctx, m, err)
	}
	r.Profile.Kubernetes.Version = r.Profile.OldestVersion()
	return r.Save()
}

// failUpgrade puts the release back in place of locally built programs. A release itself can only go forward.
func (r *Run) failUpgrade(ctx context.Context, m *member, cause error) error {
	failure := reason.Upgrade.New("The node {name} did not come back from its upgrade", "name", m.Name).Because(cause)
	if r.built == nil || ctx.Err() != nil {
		return failure
	}
	if err := r.Env.Report.Step("undo "+m.Name, msg.New("Putting the release's programs back on {name}", "name", m.Name), func() error {
		return r.replace(ctx, m, m.Version, nil)
	}); err != nil {
		return failure.Because(errors.Join(cause, err))
	}
	return failure.WithFix("The node runs the release again. Correct the build, and run the command again.")
}

func (r *Run) replace(ctx context.Context, m *member, version string, built *provision.Built) error {
	// Should this be cut short, the next start installs the release.
	had := m.Installed == version && len(m.Built) == 0
	m.Version, m.Installed = version, ""
	if err := r.Save(); err != nil {
		return err
	}
	if !had {
		if err := r.installRelease(ctx, m); err != nil {
			return err
		}
	}
	if built != nil {
		if err := provision.InstallPrograms(ctx, m.runner, kit.Release{Version: version}.Minor(), built.Write); err != nil {
			return err
		}
		m.Built = built.Digests
	}
	if err := r.configure(ctx, m, true); err != nil {
		return err
	}
	if err := r.watched(ctx, []*member{m}, func(ctx context.Context) error { return r.verify(ctx, m) }); err != nil {
		return err
	}
	m.Installed = version
	return r.Save()
}

func (r *Run) installRelease(ctx context.Context, m *member) error {
	from := r.kits[m.Version]
	err := provision.ImportImages(ctx, m.runner, from.WriteImages)
	if err == nil {
		err = provision.InstallPrograms(ctx, m.runner, kit.Release{Version: m.Version}.Minor(), from.WriteKubernetes)
	}
	if m.Built = nil; err == nil {
		err = r.supplyLateImages(ctx, m)
	}
	return reason.Upgrade.Wrap(err, "Could not install Kubernetes {version} on {name}", "version", m.Version, "name", m.Name)
}

// verify waits until the node's daemons work, at their new version.
func (r *Run) verify(ctx context.Context, m *member) error {
	if m.Etcd {
		if err := kube.Retry(ctx, func() error { return etcd.Client{Runner: m.runner}.Check(ctx) }); err != nil {
			return err
		}
	}
	if err := r.await(ctx, []*member{m}, ready.Usable()); err != nil {
		return err
	}
	wanted := m.Version
	if m.Built["kubelet"] != "" {
		wanted = "v" + kit.Release{Version: m.Version}.Minor() + "."
	}
	if _, err := kube.Await(ctx, r.api, kube.Nodes, m.Name, func(node corev1.Node) bool {
		return strings.HasPrefix(node.Status.NodeInfo.KubeletVersion, wanted)
	}); err != nil {
		return fmt.Errorf("waiting for the kubelet to report %s: %w", wanted, err)
	}
	return nil
}

// freePath numbers a file's name if it is taken, so that no backup replaces an earlier one.
func freePath(stem, extension string) string {
	path := stem + extension
	for number := 2; ; number++ {
		if _, err := os.Lstat(path); err != nil {
			return path
		}
		path = stem + "-" + strconv.Itoa(number) + extension
	}
}

// supplyLateImages gives a node the images that only its own kubeadm could name.
func (r *Run) supplyLateImages(ctx context.Context, m *member) error {
	request, err := r.KitRequest(m.Version)
	if err != nil || request.Release.Listed() {
		return err
	}
	from, err := r.KitOf(ctx, m.Version)
	if err != nil {
		return err
	}
	late, err := from.LateImages(ctx, request, m.runner)
	if err != nil || len(late) == 0 {
		return err
	}
	err = provision.ImportImages(ctx, m.runner, func(out io.Writer) error { return ociimage.WriteArchive(r.Env.Cache(""), out, late) })
	return reason.Provision.Wrap(err, "Could not load Kubernetes' images into {name}", "name", m.Name)
}
