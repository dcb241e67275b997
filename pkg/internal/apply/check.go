package apply

import (
	"context"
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
	}
	if r.goal.TakesSettings {
		if r.logins, err = provision.RegistryLogins(ctx, p.RegistryLogins); err != nil {
			return err
		}
	}
	if _, err := r.kubeadm(r.members[0]).Config(); err != nil {
		return err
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
	if r.host.Remote == "" && !first.LeftOut && first.Status.State != driver.Running && first.Status.State != driver.Paused {
		anyPort := driver.Port{HostIP: p.ListenAddress, Protocol: "tcp"}
		if err := hostnet.CheckPorts(ctx, append(p.PublishedPorts(), anyPort)); err != nil {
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
