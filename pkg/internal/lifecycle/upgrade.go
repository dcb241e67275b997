package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"devk/pkg/internal/etcd"
	"devk/pkg/internal/files"
	"devk/pkg/internal/kit"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/msg"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/provision"
	"devk/pkg/internal/ready"
	"devk/pkg/internal/reason"
)

// Upgrade is what `devk upgrade` adds to a start with a newer version.
type Upgrade struct {
	// Asked puts the release's programs back where locally built ones run.
	Asked bool
	// Node is empty for all.
	Node string
	// FromDir has locally built programs.
	FromDir string
}

// target is what an upgrade leads to.
type target struct {
	// version is empty to leave each node at its own. node is empty for all.
	version, node string
	built         *provision.Built
}

// planUpgrade moves the wanted version out of the spec: the cluster first comes up as it is.
func (s *start) planUpgrade(saved *profile.Profile) (err error) {
	p, request := s.Profile, s.request.Upgrade
	if _, given := s.request.Values.Last("kubernetes-version"); given {
		s.target.version = p.Kubernetes.Version
	}
	p.Kubernetes.Version = saved.OldestVersion()
	for _, m := range s.where(func(m *member) bool { return m.BornWith == "" }) {
		m.Version = p.Kubernetes.Version
	}
	// A script that always names the cluster's version should still start one that is partly upgraded.
	if s.target.version == p.Kubernetes.Version && !request.Asked {
		s.target.version = ""
	}
	if request.Node != "" {
		node, err := p.Node(request.Node)
		if err != nil {
			return err
		}
		s.target.node = node.Name
	}
	if request.FromDir != "" {
		s.target.built, err = provision.ReadBuilt(request.FromDir, p.Arch)
	}
	return err
}

func (t target) covers(node profile.Node) bool {
	return !node.Leaving() && (t.node == "" || t.node == node.Name)
}

func (t target) versionFor(node profile.Node) string {
	if t.covers(node) {
		return cmp.Or(t.version, node.Version)
	}
	return node.Version
}

func (s *start) upgrades(m *member) bool {
	return s.target.covers(*m.Node) && (s.target.versionFor(*m.Node) != m.Version || s.target.built != nil || s.request.Upgrade.Asked && len(m.Built) > 0)
}

func (s *start) checkUpgrade() error {
	for _, m := range s.where(s.upgrades) {
		if m.leftOut {
			return reason.NotRunning.New("The node {name} is not running", "name", m.Name).Because(m.unreachable).WithFix("Bring it back, or upgrade the others with --node.")
		}
	}
	return profile.CheckUpgrade(s.Profile.Nodes, s.target.versionFor)
}

// upgrade saves etcd, then takes the nodes one by one: etcd, control planes, workers.
func (s *start) upgrade(ctx context.Context, members []*member) error {
	if len(members) == 0 {
		return nil
	}
	backup := freePath(filepath.Join(s.Dir(), "etcd-before-upgrade-from-"+s.Profile.Kubernetes.Version), ".db")
	if err := s.Env.Report.Step("backup", msg.New("Saving etcd to {path}", "path", backup), func() error {
		return files.Stream(backup, func(out io.Writer) error { return s.etcd().Backup(ctx, out) })
	}); err != nil {
		return reason.Upgrade.Wrap(err, "Could not save etcd")
	}
	rank := func(m *member) int { return slices.Index([]bool{m.Etcd, m.ControlPlane, true}, true) }
	slices.SortStableFunc(members, func(a, b *member) int { return rank(a) - rank(b) })
	for _, m := range members {
		version := s.target.versionFor(*m.Node)
		if err := s.Env.Report.Step("upgrade "+m.Name, msg.New("Upgrading the node {name} to {version}", "name", m.Name, "version", version), func() error {
			return s.replace(ctx, m, version, s.target.built)
		}); err != nil {
			return s.failUpgrade(ctx, m, err)
		}
	}
	s.Profile.Kubernetes.Version = s.Profile.OldestVersion()
	return s.save()
}

// failUpgrade puts the release back in place of locally built programs. A release itself can only go forward.
func (s *start) failUpgrade(ctx context.Context, m *member, cause error) error {
	failure := reason.Upgrade.New("The node {name} did not come back from its upgrade", "name", m.Name).Because(cause)
	if s.target.built == nil || ctx.Err() != nil {
		return failure
	}
	if err := s.Env.Report.Step("undo "+m.Name, msg.New("Putting the release's programs back on {name}", "name", m.Name), func() error {
		return s.replace(ctx, m, m.Version, nil)
	}); err != nil {
		return failure.Because(errors.Join(cause, err))
	}
	return failure.WithFix("The node runs the release again. Correct the build, and run the command again.")
}

func (s *start) replace(ctx context.Context, m *member, version string, built *provision.Built) error {
	// Should this be cut short, the next start installs the release.
	had := m.Installed == version && len(m.Built) == 0
	m.Version, m.Installed = version, ""
	if err := s.save(); err != nil {
		return err
	}
	if !had {
		if err := s.installRelease(ctx, m); err != nil {
			return err
		}
	}
	if built != nil {
		if err := provision.InstallPrograms(ctx, m.runner, kit.Release{Version: version}.Minor(), built.Write); err != nil {
			return err
		}
		m.Built = built.Digests
	}
	if err := s.configure(ctx, m, true); err != nil {
		return err
	}
	if err := s.watched(ctx, []*member{m}, func(ctx context.Context) error { return s.verify(ctx, m) }); err != nil {
		return err
	}
	m.Installed = version
	return s.save()
}

func (s *start) installRelease(ctx context.Context, m *member) error {
	from := s.kits[m.Version]
	err := provision.ImportImages(ctx, m.runner, from.WriteImages)
	if err == nil {
		err = provision.InstallPrograms(ctx, m.runner, kit.Release{Version: m.Version}.Minor(), from.WriteKubernetes)
	}
	if m.Built = nil; err == nil {
		err = s.supplyLateImages(ctx, m)
	}
	return reason.Upgrade.Wrap(err, "Could not install Kubernetes {version} on {name}", "version", m.Version, "name", m.Name)
}

// verify waits until the node's daemons work, at their new version.
func (s *start) verify(ctx context.Context, m *member) error {
	if m.Etcd {
		if err := kube.Retry(ctx, func() error { return etcd.Client{Runner: m.runner}.Check(ctx) }); err != nil {
			return err
		}
	}
	if err := s.await(ctx, []*member{m}, ready.Usable()); err != nil {
		return err
	}
	client, err := s.client(s.lead())
	if err != nil {
		return err
	}
	wanted := m.Version
	if m.Built["kubelet"] != "" {
		wanted = "v" + kit.Release{Version: m.Version}.Minor() + "."
	}
	if _, err := kube.Await(ctx, client, kube.Nodes, m.Name, func(node corev1.Node) bool {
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
