package lifecycle

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"devk/pkg/driver"
	"devk/pkg/internal/cni"
	"devk/pkg/internal/drivers"
	"devk/pkg/internal/hostnet"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/provision"
	"devk/pkg/internal/reason"
	"devk/pkg/internal/snapshot"
)

// plan finds all that would keep the start from working, and changes nothing.
func (e Env) plan(ctx context.Context, name string, request StartRequest) (*start, error) {
	draft, saved, err := e.draft(name, request)
	if err != nil {
		return nil, err
	}
	s := &start{Cluster: &Cluster{Env: e, Profile: draft}, request: request, pristine: saved == nil, consent: consent{all: request.DeleteData}}
	s.hasRun = saved != nil && (saved.Bootstrapped || s.Snapshots().Has(snapshot.Baseline))
	s.enlist()
	if s.trusted, err = e.TrustedCAs(draft.Spec); err != nil {
		return nil, err
	}
	entry, err := s.chooseDriver(ctx)
	if request.DownloadOnly {
		// Filling the cache takes no driver. One that answers may have another architecture.
		draft.Arch, draft.Kit = cmp.Or(s.host.Arch, runtime.GOARCH), ""
		return s, ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	if err := s.recordLocation(ctx); err != nil {
		return nil, err
	}
	if request.interlude != nil {
		if err := s.requireRunning(ctx); err != nil {
			return nil, err
		}
	}
	s.dropForeignOptions(entry)
	if err := s.fit(); err != nil {
		return nil, err
	}
	if err := s.compare(saved, entry); err != nil {
		return nil, err
	}
	if err := s.checkMovedHosts(saved); err != nil {
		return nil, err
	}
	s.noteChanges(saved)
	return s, s.check(ctx, saved)
}

// dropForeignOptions lets a script pass one set of flags whatever the driver.
func (s *start) dropForeignOptions(entry drivers.Entry) {
	for _, option := range drivers.Options() {
		_, set := s.Profile.DriverOptions[option.Name]
		if set && !slices.ContainsFunc(entry.Options, func(own drivers.Option) bool { return own.Name == option.Name }) {
			delete(s.Profile.DriverOptions, option.Name)
			s.Env.Report.Info("The {driver} driver ignores --{flag}", "driver", entry.Name, "flag", option.Name)
		}
	}
}

// fit settles what depends on the host. One that exists already gives all that it has.
func (s *start) fit() (err error) {
	p := s.Profile
	if p.Arch = s.host.Arch; s.adopts() {
		p.CPUs, p.MemoryMiB = profile.NoLimit, profile.NoLimit
		return nil
	}
	p.Spec, err = p.Fit(s.host, s.Driver.Traits())
	return err
}

// compare refuses what cannot change any more. While nothing exists, all can.
func (s *start) compare(saved *profile.Profile, entry drivers.Entry) error {
	p := s.Profile
	existing := s.where(func(m *member) bool { return m.status.State != driver.Missing })
	switch {
	case saved == nil && len(existing) > 0:
		return reason.Leftovers.New("The node {name} exists, but its profile is gone", "name", existing[0].Name).WithFix("Run: {command}", "command", "devk delete -p "+p.Name)
	case saved != nil && (len(existing) > 0 || saved.Bootstrapped):
		if err := checkChange(p, saved, entry); err != nil {
			return err
		}
		return s.planUpgrade(saved)
	default:
		p.Kit = ""
		for _, m := range s.members {
			m.Version, m.BornWith = p.Kubernetes.Version, ""
		}
		return nil
	}
}

func (s *start) check(ctx context.Context, saved *profile.Profile) (err error) {
	p := s.Profile
	if err := cmp.Or(s.checkShape(), s.muster()); err != nil {
		return err
	}
	if err := s.checkUpgrade(); err != nil {
		return err
	}
	if s.network, err = cni.Open(p.Kubernetes, p.Arch); err != nil {
		return err
	}
	if err := s.checkExtras(ctx, saved == nil); err != nil {
		return err
	}
	if err := s.checkHost(ctx); err != nil {
		return err
	}
	if !s.request.KeepSettings {
		if s.logins, err = provision.RegistryLogins(ctx, p.RegistryLogins); err != nil {
			return err
		}
	}
	if _, err := s.kubeadm(s.members[0]).Config(); err != nil {
		return err
	}
	return s.noteKubeconfig()
}

// checkHost refuses machines that could not be made or reached.
func (s *start) checkHost(ctx context.Context) error {
	p := s.Profile
	if s.adopts() {
		if len(p.Ports) > 0 {
			return reason.DriverUnknown.New("The {driver} driver cannot publish ports", "driver", p.Driver).WithFix("Leave --ports out, and connect to the host's own address.")
		}
		return nil
	}
	if s.host.Remote != "" && (p.ListenAddress.IsLoopback() || p.ListenAddress.IsUnspecified()) {
		return reason.Usage.New("{driver} runs on {host}, whose loopback cannot be reached from here", "driver", p.Driver, "host", s.host.Remote).
			WithFix("Pass --listen-address with an IP of that host. The API server will be open to its network.")
	}
	if first := s.members[0]; s.host.Remote == "" && !first.leftOut && first.status.State != driver.Running && first.status.State != driver.Paused {
		anyPort := driver.Port{HostIP: p.ListenAddress, Protocol: "tcp"}
		if err := hostnet.CheckPorts(ctx, append(p.PublishedPorts(), anyPort)); err != nil {
			return err
		}
	}
	fresh := s.where(func(m *member) bool { return m.fresh })
	if wanted, ok := s.wantedSubnet(); ok && wanted != p.Network && len(fresh) == len(s.members) {
		if taken := s.takenSubnets(); slices.ContainsFunc(taken, wanted.Overlaps) {
			return reason.SubnetTaken.New("The subnet {subnet} overlaps {taken}, which is in use on this computer",
				"subnet", wanted.String(), "taken", taken[slices.IndexFunc(taken, wanted.Overlaps)].String())
		}
	}
	return sideBySide(ctx, fresh, func(ctx context.Context, m *member) error {
		return s.Driver.Validate(ctx, s.Machine(profile.Node{NodeSpec: m.NodeSpec}))
	})
}
