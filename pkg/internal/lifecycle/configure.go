package lifecycle

import (
	"context"
	"net"
	"net/netip"
	"strings"
	"time"

	"devk/pkg/internal/addons"
	"devk/pkg/internal/kubeadm"
	"devk/pkg/internal/pki"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/provision"
	"devk/pkg/internal/ready"
	"devk/pkg/internal/reason"
	"devk/pkg/internal/snapshot"
)

// kubeadm is the cluster as one node sees it.
func (s *start) kubeadm(m *member) kubeadm.Cluster {
	p := s.Profile
	address, _, _ := net.SplitHostPort(m.status.APIAddress)
	return kubeadm.Cluster{
		Kubernetes: p.Kubernetes, Name: p.Name, Node: *m.Node, VirtualIP: p.VirtualIP, ListenAddress: p.ListenAddress, Address: address,
		Members:       nodesOf(s.where(func(m *member) bool { return m.Core() && m.Removal != profile.Begun })),
		UserNamespace: m.userNamespace, Slowdown: s.host.Slowdown, Keys: s.keys,
	}
}

// configureAll brings the nodes' files up to date, and leaves the kubelet starting
// on those that need no API server for that.
func (s *start) configureAll(ctx context.Context) (err error) {
	addresses := map[string][]netip.Addr{}
	for _, m := range s.members {
		addresses[m.Name] = m.Addresses()
	}
	if err := s.recoverKeys(ctx); err != nil {
		return err
	}
	if s.keys, err = pki.Ensure(s.Dir(), addresses, time.Now()); err != nil {
		return err
	}
	for _, m := range s.where(func(m *member) bool { return m.active() && m.Installed != m.Version }) {
		if err := s.installRelease(ctx, m); err != nil {
			return err
		}
		m.Installed = m.Version
	}
	for _, m := range s.where(func(m *member) bool { return m.active() && (m.fresh || !m.Joined) }) {
		if err := s.supplyLateImages(ctx, m); err != nil {
			return err
		}
	}
	return sideBySide(ctx, s.where((*member).active), func(ctx context.Context, m *member) error {
		// A host that exists already keeps its own time.
		if !s.Driver.Traits().SharesKernel && !s.adopts() {
			if err := provision.SetClock(ctx, m.runner, time.Now()); err != nil {
				return reason.Provision.Wrap(err, "Could not set the clock of {name}", "name", m.Name)
			}
		}
		return s.configure(ctx, m, !m.joinsLater())
	})
}

func (s *start) configure(ctx context.Context, m *member, withKubernetes bool) error {
	p := s.Profile
	changes := append([]provision.Change{provision.Registries(p.RegistryMirrors, p.InsecureRegistries)}, s.pulling...)
	// The user's CNI config may have been edited since the last start.
	if !s.request.KeepSettings || p.Kubernetes.CNIConfig() == "" || m.fresh || !m.Joined {
		changes = append(changes, s.network.Change(*m.Node))
	}
	changes = append(changes, s.peers(m).Change(), s.portGuard(m).Change())
	if m.ControlPlane && p.VirtualIP.IsValid() {
		changes = append(changes, s.endpoint(m))
	}
	always := []string{resumeScript, ready.MarkStart}
	if !s.pristine && !s.Snapshots().Has(snapshot.Undo) {
		always = append(always, snapshot.FreeStaged())
	}
	// A node that was stopped has missed the addon's removal.
	if !p.Addons[addons.NetworkPolicy] {
		always = append(always, addons.DropPolicyRules)
	}
	if withKubernetes {
		kubernetes, err := s.kubeadm(m).NodeChange()
		if err != nil {
			return err
		}
		changes = append(changes, kubernetes)
		always = append(always, kubeadm.StartKubelet(!p.Bootstrapped && m.ControlPlane))
	}
	applied, err := provision.Apply(ctx, m.runner, strings.Join(append(always, provision.RefreshPeers), "\n"), changes...)
	s.Env.Log.Debug("configured a node", "name", m.Name, "changes", applied)
	return reason.Bootstrap.Wrap(err, "Could not set up Kubernetes on {name}", "name", m.Name)
}
