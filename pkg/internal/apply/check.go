package apply

import (
	"context"
	"net/netip"
	"path/filepath"
	"slices"

	"devk/pkg/driver"
	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/node/cni"
	"devk/pkg/internal/node/provision"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
	"devk/pkg/internal/sys/parallel"
	"devk/pkg/internal/workload/addons"
)

// Check reads what the plan needs of this computer, and refuses one that could not be carried out here. It changes nothing.
func (r *Run) Check(ctx context.Context) (err error) {
	p := r.Profile
	if r.trusted, err = r.Env.TrustedCAs(p.Spec); err != nil {
		return err
	}
	if r.network, err = cni.Open(p.Kubernetes, p.Arch); err != nil {
		return err
	}
	if dir := r.goal.Upgrade.FromDir; dir != "" {
		if r.built, err = provision.ReadBuilt(dir, p.Arch); err != nil {
			return err
		}
	}
	if !r.Adopts() {
		if err := r.checkMachines(ctx); err != nil {
			return err
		}
		if r.files, err = provision.ReadFiles(filepath.Join(r.Env.Profiles.Home, "files")); err != nil {
			return err
		}
	}
	if r.goal.TakesSettings {
		if r.logins, err = provision.RegistryLogins(ctx, p.RegistryLogins); err != nil {
			return err
		}
	}
	for _, m := range r.where(func(m *member) bool {
		return m == r.members[0] || m == r.members[len(r.members)-1] || len(m.KubeadmPatches) > 0
	}) {
		if _, err := r.kubeadm(m).Config(); err != nil {
			return err
		}
	}
	return r.NoteKubeconfig()
}

// checkMachines refuses those that the driver could not make, or whose ports or subnet are taken.
func (r *Run) checkMachines(ctx context.Context) error {
	p, first := r.Profile, r.members[0]
	if r.host.Remote == "" && first.Fresh && p.Addons[addons.Registry] {
		if err := r.CheckRegistryPort(ctx); err != nil {
			return err
		}
	}
	if r.host.Remote == "" {
		if err := hostnet.CheckPorts(ctx, r.portsToBind()); err != nil {
			return err
		}
	}
	fresh := r.where(func(m *member) bool { return m.Fresh })
	if wanted, ok := p.ChosenSubnet(); ok && wanted != p.Network && len(fresh) == len(r.members) {
		if taken := r.takenSubnets(); slices.ContainsFunc(taken, wanted.Overlaps) {
			return reason.SubnetTaken.New("The subnet {subnet} overlaps {taken}, which is in use on this computer",
				"subnet", wanted.String(), "taken", taken[slices.IndexFunc(taken, wanted.Overlaps)].String())
		}
	}
	return parallel.Each(ctx, fresh, func(ctx context.Context, m *member) error {
		return r.Driver.Validate(ctx, r.Machine(state.Node{NodeSpec: m.NodeSpec}))
	})
}

// portsToBind are those of this computer that the plan needs, and that the cluster does not hold already.
func (r *Run) portsToBind() (ports []driver.Port) {
	var held []driver.Port
	for i, m := range r.members {
		up := m.Status.State == driver.Running || m.Status.State == driver.Paused
		if saved := r.goal.Saved; up && saved != nil {
			if before, err := saved.Node(m.Name); err == nil {
				held = append(held, saved.PortsOf(before)...)
			}
		}
		if m.Stays() {
			ports = append(ports, r.Profile.PortsOf(*m.Node)...)
		}
		if i == 0 && !m.LeftOut && !up {
			ports = append(ports, driver.Port{HostIP: r.Profile.ListenAddress, Protocol: "tcp"})
		}
		// The API server's port may be named now, and be the one that it has.
		if address, err := netip.ParseAddrPort(m.Status.APIAddress); err == nil && up {
			held = append(held, driver.Port{HostIP: address.Addr(), HostPort: address.Port(), Protocol: "tcp"})
		}
	}
	return slices.DeleteFunc(ports, func(port driver.Port) bool {
		return slices.ContainsFunc(held, func(other driver.Port) bool { return state.Clash(port, other) })
	})
}
