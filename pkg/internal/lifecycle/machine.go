package lifecycle

import (
	"context"
	"net/netip"
	"slices"

	"devk/pkg/driver"
	"devk/pkg/internal/hostnet"
	"devk/pkg/internal/msg"
	"devk/pkg/internal/netcheck"
	"devk/pkg/internal/reason"
)

// prepareImage gets the kit and has the driver build its image. If that finds a
// damaged file in the cache, the file is fetched again.
func (s *start) prepareImage(ctx context.Context) (driver.Kit, error) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		kit, err := s.Kit(ctx)
		if err != nil {
			return nil, err
		}
		s.Profile.Kit = kit.Manifest.Source
		if err = s.buildImage(ctx, kit); !reason.CacheDamaged.Is(err) || attempt == attempts {
			return kit, err
		}
		s.Env.Report.Warn(reason.Of(err).WithFix("devk is fetching it again."))
	}
}

func (s *start) buildImage(ctx context.Context, kit driver.Kit) error {
	if built, err := s.Driver.HasImage(ctx, kit); built || err != nil {
		return err
	}
	unlock, err := s.Env.Cache("").Lock(ctx, s.Profile.Driver+" image "+kit.ID())
	if err != nil {
		return err
	}
	defer unlock()
	if built, err := s.Driver.HasImage(ctx, kit); built || err != nil {
		return err
	}
	message := msg.New("Building the node image for {version}, once only", "version", s.Profile.Kubernetes.Version)
	return s.Env.Report.Step("image", message, func() error { return s.Driver.BuildImage(ctx, kit) })
}

// bringUp leaves the machine running, with its address saved. kit is needed only if it is missing.
func (s *start) bringUp(ctx context.Context, kit driver.Kit) error {
	report := s.Env.Report
	if s.status.State == driver.Missing && s.Profile.Bootstrapped {
		report.Info("The node {name} was removed outside devk, and is made anew", "name", s.Profile.Name)
		s.Profile.Bootstrapped = false
	}
	if s.status.State != driver.Running {
		if err := report.Span("network", func() error { return s.ensureNetwork(ctx) }); err != nil {
			return err
		}
	}
	machine := s.Machine(s.Profile.Nodes[0])
	if s.status.State == driver.Missing {
		if err := report.Span("create", func() error { return s.Driver.Create(ctx, machine, kit) }); err != nil {
			return err
		}
	}
	if err := report.Span("boot", func() error { return s.Driver.Start(ctx, machine) }); err != nil {
		return err
	}
	var err error
	if s.status, err = s.Driver.Inspect(ctx, machine); err != nil {
		return err
	}
	if s.status.State != driver.Running {
		return s.explainExit(ctx, machine)
	}
	if s.status.SSH == nil || s.request.Force {
		return nil
	}
	patience := netcheck.DefaultSSHPatience()
	patience.Total = s.host.Stretch(patience.Total)
	return report.Span("SSH port", func() error { return netcheck.SSH(ctx, s.status.SSH.Address, patience) })
}

func (s *start) ensureNetwork(ctx context.Context) error {
	p := s.Profile
	wanted, chosen := p.WantedSubnet()
	candidates := []netip.Prefix{wanted}
	if !chosen {
		taken := append(s.takenSubnets(), p.Kubernetes.ServiceCIDR, p.Kubernetes.PodCIDR)
		candidates = hostnet.FreeSubnets(s.Driver.Traits().FirstSubnet, taken)
		// If the network was deleted, the node should get its address back.
		if i := slices.Index(candidates, p.Network); i > 0 {
			candidates[0], candidates[i] = candidates[i], candidates[0]
		}
	}
	subnet, err := s.Driver.EnsureNetwork(ctx, s.identity(), candidates)
	if err != nil {
		return err
	}
	if chosen && subnet != wanted {
		return reason.FixedSetting.New("The cluster's network is {subnet}, not {wanted}", "subnet", subnet.String(), "wanted", wanted.String())
	}
	p.Network, p.Nodes[0].IP = subnet, p.NodeIP(subnet)
	return s.save()
}

// takenSubnets are the host's routes and the networks of other profiles, which have no route while stopped.
func (s *start) takenSubnets() []netip.Prefix {
	var taken []netip.Prefix
	if s.host.Remote == "" {
		taken = hostnet.Taken()
	}
	// A profile that cannot be read just does not count.
	names, _ := s.Env.Profiles.Names()
	for _, name := range names {
		if other, err := s.Env.Profiles.Load(name); err == nil && name != s.Profile.Name && other.Network.IsValid() {
			taken = append(taken, other.Network)
		}
	}
	return taken
}
