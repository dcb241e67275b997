package apply

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"devk/pkg/internal/kube/ready"
	"devk/pkg/internal/node/kubeadm"
	"devk/pkg/internal/node/pki"
	"devk/pkg/internal/node/provision"
	"devk/pkg/internal/node/snapshot"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
	"devk/pkg/internal/sys/parallel"
	"devk/pkg/internal/workload/addons"
)

// kubeadm is the cluster as one node sees it.
func (r *Run) kubeadm(m *member) kubeadm.Setup {
	p := r.Profile
	address, _, _ := net.SplitHostPort(m.Status.APIAddress)
	return kubeadm.Setup{
		Kubernetes: p.Kubernetes, Name: p.Name, Node: *m.Node, VirtualIP: p.VirtualIP, ListenAddress: p.ListenAddress, Address: address,
		Members:       nodesOf(r.where(func(m *member) bool { return m.Core() && m.Removal != state.Begun })),
		UserNamespace: m.Facts.UserNamespace, Slowdown: r.host.Slowdown, Keys: r.keys,
		First: m.Name == p.Nodes[0].Name, Reserved: r.reserved(),
	}
}

// reserved is what a container sees of its host and may not use. The scheduler is offered the rest.
func (r *Run) reserved() map[string]string {
	p, reserved := r.Profile, map[string]string{}
	if spare := r.host.CPUs - int(p.CPUs); r.Driver.Traits().SharesKernel && p.CPUs > 0 && spare > 0 {
		reserved["cpu"] = strconv.Itoa(spare)
	}
	if spare := r.host.MemoryMiB - int(p.MemoryMiB); r.Driver.Traits().SharesKernel && p.MemoryMiB > 0 && spare > 0 {
		reserved["memory"] = strconv.Itoa(spare) + "Mi"
	}
	return reserved
}

func (r *Run) configureNodes(ctx context.Context) error {
	message := msg.New("Configuring Kubernetes {version}", "version", r.Profile.Kubernetes.Version)
	if err := r.Env.Report.Step("kubeadm", message, func() error { return r.configureAll(ctx) }); err != nil {
		return r.blameExit(ctx, err)
	}
	r.freeStaged(ctx)
	return r.supplyImages(ctx)
}

// configureAll brings the nodes' files up to date, and leaves the kubelet starting
// on those that need no API server for that.
func (r *Run) configureAll(ctx context.Context) (err error) {
	addresses := map[string][]netip.Addr{}
	for _, m := range r.members {
		addresses[m.Name] = m.Addresses()
	}
	if err := r.recoverKeys(ctx); err != nil {
		return err
	}
	if r.keys, err = pki.Ensure(r.Dir(), addresses, time.Now()); err != nil {
		return err
	}
	for _, m := range r.where(func(m *member) bool { return m.Active() && m.Installed != m.Version }) {
		if err := r.installRelease(ctx, m); err != nil {
			return err
		}
		m.Installed = m.Version
	}
	for _, m := range r.where(func(m *member) bool { return m.Active() && (m.Fresh || !m.Joined) }) {
		if err := r.supplyLateImages(ctx, m); err != nil {
			return err
		}
	}
	return parallel.Each(ctx, r.where((*member).Active), func(ctx context.Context, m *member) error {
		// A host that exists already keeps its own time.
		if !r.Driver.Traits().SharesKernel && !r.Adopts() {
			if err := provision.SetClock(ctx, m.runner, time.Now()); err != nil {
				return reason.Provision.Wrap(err, "Could not set the clock of {name}", "name", m.Name)
			}
		}
		return r.configure(ctx, m, !m.JoinsLater())
	})
}

// restoredIfLost has a node write its pod network's config again if it has none at all. One config of any name is enough,
// since a network that the user installs may move devk's aside on purpose.
func restoredIfLost(network provision.Change) provision.Change {
	const folder = "/etc/cni/net.d/"
	if slices.ContainsFunc(network.Files, func(file provision.File) bool { return strings.HasPrefix(file.Path, folder) }) {
		network.Needs = append(network.Needs, folder+"*")
	}
	return network
}

func (r *Run) configure(ctx context.Context, m *member, withKubernetes bool) error {
	p := r.Profile
	containerd, err := provision.PatchContainerd(p.ContainerdPatches)
	if err != nil {
		return err
	}
	changes := slices.Concat([]provision.Change{r.registries(m)}, r.pulling, []provision.Change{containerd}, provision.MountedCAs(p.MountsOf(*m.Node)))
	// What is mounted is the user's own file, on this computer.
	mounted := func(path string) bool { return p.Mounted(*m.Node, path) }
	if len(r.files) > 0 && (r.goal.TakesSettings || m.booted) {
		files := slices.DeleteFunc(slices.Clone(r.files), func(file provision.File) bool { return mounted(file.Path) })
		changes = append(changes, provision.CopyFiles(files))
	}
	for i, change := range changes {
		changes[i] = change.Sparing(mounted)
	}
	// The user's CNI config may have been edited since the last start.
	if r.goal.TakesSettings || p.Kubernetes.CNIConfig() == "" || m.Fresh || !m.Joined {
		changes = append(changes, restoredIfLost(r.network.Change(*m.Node)))
	}
	changes = append(changes, r.peers(m).Change(), r.portGuard(m).Change(), provision.Search(p.DNSSearch))
	if m.ControlPlane && p.VirtualIP.IsValid() {
		changes = append(changes, r.endpoint(m))
	}
	always := []string{provision.Resume(), ready.MarkStart, provision.RefreshSearch(p.DNSSearch)}
	if !r.pristine && !r.Snapshots().Has(snapshot.Undo) {
		always = append(always, snapshot.FreeStaged())
	}
	// A node that was stopped has missed the addon's removal.
	if !p.Addons[addons.NetworkPolicy] {
		always = append(always, addons.DropPolicyRules())
	}
	if withKubernetes {
		kubernetes, err := r.kubeadm(m).NodeChange()
		if err != nil {
			return err
		}
		changes = append(changes, kubernetes)
		always = append(always, kubeadm.StartKubelet(!p.Bootstrapped && m.ControlPlane))
	}
	applied, err := provision.Apply(ctx, m.runner, strings.Join(append(always, provision.RefreshPeers), "\n"), changes...)
	r.Env.Log.Debug("configured a node", "name", m.Name, "changes", applied)
	m.restarted = m.restarted || slices.Contains(applied, kubeadm.ChangeName)
	return reason.Bootstrap.Wrap(err, "Could not set up Kubernetes on {name}", "name", m.Name)
}
