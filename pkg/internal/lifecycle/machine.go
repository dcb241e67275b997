package lifecycle

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"devk/pkg/driver"
	"devk/pkg/internal/hostcmd"
	"devk/pkg/internal/kit"
	"devk/pkg/internal/msg"
	"devk/pkg/internal/netcheck"
	"devk/pkg/internal/reason"
)

// prepareKits gets all that nodes will be made from or upgraded to.
func (s *start) prepareKits(ctx context.Context) (err error) {
	s.kits = map[string]*kit.Kit{}
	for _, m := range s.where(func(m *member) bool { return m.fresh }) {
		// A disk that has outlived its machine refers to the layers of the image that it was made with.
		m.BornWith = cmp.Or(m.BornWith, m.Version)
		if m.Installed, m.Built = m.BornWith, nil; s.kits[m.BornWith] == nil {
			if s.kits[m.BornWith], err = s.prepareImage(ctx, m.BornWith); err != nil {
				return err
			}
		}
	}
	for _, m := range s.where((*member).active) {
		for _, version := range []string{m.Version, s.target.versionFor(*m.Node)} {
			if s.kits[version] == nil && (version != m.Installed || s.upgrades(m)) {
				if s.kits[version], err = s.kitOf(ctx, version); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// prepareImage gets a kit and has the driver build its image. If that finds a
// damaged file in the cache, the file is fetched again.
func (s *start) prepareImage(ctx context.Context, version string) (*kit.Kit, error) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		found, err := s.kitOf(ctx, version)
		if err != nil || s.adopts() {
			return found, err
		}
		if err = s.buildImage(ctx, found, version); !reason.CacheDamaged.Is(err) || attempt == attempts {
			return found, err
		}
		s.Env.Report.Warn(reason.Of(err).WithFix("devk is fetching it again."))
	}
}

func (s *start) buildImage(ctx context.Context, kit driver.Kit, version string) error {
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
	message := msg.New("Building the node image for {version}, once only", "version", version)
	return s.Env.Report.Step("image", message, func() error { return s.Driver.BuildImage(ctx, kit) })
}

// bringUp leaves the machines running and connected, with their addresses saved.
func (s *start) bringUp(ctx context.Context) error {
	if err := s.Env.Report.Span("network", func() error { return s.address(ctx) }); err != nil {
		return err
	}
	return sideBySide(ctx, s.where(func(m *member) bool { return !m.leftOut }), func(ctx context.Context, m *member) error {
		return s.Env.Report.Step(s.label("node", m.Name), s.nodeMessage(m), func() error {
			if err := s.boot(ctx, m); err != nil {
				return err
			}
			if err := s.connect(ctx, m); err != nil {
				return err
			}
			return s.shareFolders(ctx, m)
		})
	})
}

// label names a step or span that each node has one of.
func (c *Cluster) label(step, node string) string {
	if node == c.Profile.Nodes[0].Name {
		return step
	}
	return step + " " + node
}

func (s *start) nodeMessage(m *member) msg.Message {
	pairs := []string{"name", m.Name, "driver", s.Profile.Driver}
	switch m.status.State {
	case driver.Missing:
		return msg.New("Creating the node {name} on {driver}", pairs...)
	case driver.Running:
		return msg.New("Checking the node {name} on {driver}", pairs...)
	default:
		return msg.New("Starting the node {name} on {driver}", pairs...)
	}
}

func (s *start) boot(ctx context.Context, m *member) error {
	report, machine := s.Env.Report, s.Machine(*m.Node)
	if m.booted = m.status.State != driver.Running; m.fresh {
		if err := report.Span(s.label("create", m.Name), func() error { return s.Driver.Create(ctx, machine, s.kits[m.BornWith]) }); err != nil {
			return err
		}
	}
	if err := report.Span(s.label("boot", m.Name), func() error { return s.Driver.Start(ctx, machine) }); err != nil {
		return err
	}
	if err := s.inspect(ctx, m); err != nil {
		return err
	}
	if m.status.State != driver.Running {
		return s.explainExit(ctx, machine)
	}
	// A host that exists already has answered by now, perhaps through a bastion.
	if m.status.SSH == nil || s.request.Force || s.adopts() {
		return nil
	}
	patience := netcheck.DefaultSSHPatience()
	patience.Total = s.host.Stretch(patience.Total) + s.host.SlowBoot
	return report.Span(s.label("SSH port", m.Name), func() error { return netcheck.SSH(ctx, m.status.SSH.Address, patience) })
}

// blameExit replaces a failure with the better explanation that a machine has stopped, if one has.
func (s *start) blameExit(ctx context.Context, failure error) error {
	if failure == nil || ctx.Err() != nil {
		return failure
	}
	return cmp.Or(sideBySide(ctx, s.where((*member).active), func(ctx context.Context, m *member) error {
		machine := s.Machine(*m.Node)
		if status, err := s.Driver.Inspect(ctx, machine); err == nil && status.State == driver.Stopped {
			return s.explainExit(ctx, machine)
		}
		return nil
	}), failure)
}

func (s *start) explainExit(ctx context.Context, machine driver.Machine) error {
	var console bytes.Buffer
	cause := s.Driver.Console(ctx, machine, &console)
	if cause == nil {
		cause = errors.New(hostcmd.Tail(console.String()))
	}
	return reason.Provision.New("The node {name} stopped while it was starting", "name", machine.Name).Because(cause)
}
