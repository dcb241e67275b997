package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strconv"

	"golang.org/x/sync/errgroup"

	"devk/pkg/driver"
	"devk/pkg/internal/drivers"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/reason"
)

// chooseDriver opens the profile's driver or, if it names none, the best that is healthy.
func (s *start) chooseDriver(ctx context.Context) (drivers.Entry, error) {
	open := func(entry drivers.Entry) { s.openDriver(entry, s.Env.Cache(s.trusted)) }
	if s.Profile.Driver != "" {
		entry, err := drivers.Find(s.Profile.Driver)
		if err != nil {
			return entry, err
		}
		if open(entry); !s.pristine {
			if err := s.locate(ctx); err != nil {
				return entry, err
			}
		}
		return entry, s.survey(ctx)
	}
	var passedOver []error
	for _, entry := range drivers.All() {
		// Nobody should find Kubernetes on a host of theirs without having asked for that.
		if open(entry); s.adopts() {
			continue
		}
		err := s.survey(ctx)
		if ctx.Err() != nil {
			return entry, context.Cause(ctx)
		}
		if s.host.Arch == "" {
			passedOver = append(passedOver, fmt.Errorf("%s: %w", entry.Name, err))
			continue
		}
		for _, why := range passedOver {
			s.Env.Report.Info("Passed over the driver {why}", "why", why.Error())
		}
		s.Env.Report.Info("Using the {driver} driver, the best that is healthy here", "driver", entry.Name)
		s.Profile.Driver = entry.Name
		return entry, err
	}
	return drivers.Entry{}, reason.NoDriver.New("No driver works here").Because(errors.Join(passedOver...))
}

// survey asks the driver about its host and about the machines at once. The host
// stays unset if the driver is not healthy.
func (s *start) survey(ctx context.Context) (err error) {
	if adopter, adopts := s.Driver.(driver.Adopter); adopts {
		if s.host, err = s.Driver.Probe(ctx); err != nil {
			return err
		}
		return s.surveyHosts(ctx, adopter)
	}
	inspectCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	var inspection errgroup.Group
	inspection.Go(func() error { return sideBySide(inspectCtx, s.members, s.inspect) })
	host, err := s.Driver.Probe(ctx)
	if err == nil {
		s.host = host
	} else {
		cancel()
	}
	for _, m := range s.members {
		m.userNamespace = host.UserNamespace
	}
	return cmp.Or(err, inspection.Wait())
}

func (s *start) inspect(ctx context.Context, m *member) (err error) {
	m.status, err = s.Driver.Inspect(ctx, s.Machine(*m.Node))
	return err
}

// surveyHosts reports all problems of all hosts at once.
func (s *start) surveyHosts(ctx context.Context, adopter driver.Adopter) error {
	facts := make([]driver.Facts, len(s.members))
	err := despiteFailures(s.members, func(i int, m *member) error {
		err := s.inspect(ctx, m)
		if reason.SSHUnreachable.Is(err) && (m.Joined || m.Leaving()) {
			m.status, m.unreachable = driver.Status{}, err
			return nil
		} else if err != nil || m.Leaving() && m.status.State == driver.Missing {
			return err
		}
		if facts[i], err = adopter.Examine(ctx, s.Machine(*m.Node)); err != nil || m.status.State != driver.Missing {
			return err
		}
		return s.Driver.Validate(ctx, s.Machine(*m.Node))
	})
	if err != nil {
		return err
	}
	return s.takeFacts(facts)
}

func (s *start) takeFacts(facts []driver.Facts) error {
	var problems []error
	arch, owners := "", map[netip.Addr]string{}
	for i, m := range s.members {
		found := facts[i]
		if found.Arch == "" {
			continue
		}
		if arch = cmp.Or(arch, found.Arch); found.Arch != arch {
			problems = append(problems, reason.Usage.New("The host of {name} is {arch}, unlike the others", "name", m.Name, "arch", found.Arch).WithFix("Use hosts of one architecture."))
		}
		if other := owners[found.IP]; other != "" {
			problems = append(problems, reason.Usage.New("{name} and {other} both have the address {ip}", "name", m.Name, "other", other, "ip", found.IP.String()).
				WithFix("Give each node a host and an internal address of its own in a cluster file, and pass that with --config."))
		}
		owners[found.IP], m.IP, m.userNamespace = m.Name, found.IP, found.UserNamespace
		if !s.Profile.Kubernetes.DualStack {
			continue
		}
		if m.IPv6 = found.IPv6; !m.IPv6.IsValid() {
			problems = append(problems, reason.Usage.New("The host of {name} has no IPv6 address", "name", m.Name).WithFix("Give it one, or leave --ip-family out."))
		}
	}
	s.host.Arch = cmp.Or(arch, s.Profile.Arch, s.host.Arch)
	return reason.Together(problems...)
}

// muster decides which nodes this start brings up, and refuses if they would not make a cluster.
func (s *start) muster() error {
	for _, m := range s.members {
		if m.unreachable != nil && m.Leaving() && !s.request.Force {
			return reason.NodeRemoval.New("The node {name} is to be removed, and cannot be reached", "name", m.Name).Because(m.unreachable)
		}
		m.fresh = m.status.State == driver.Missing && !m.Leaving()
	}
	s.accountForLosses()
	err := s.leaveOut(s.request.LeaveStopped)
	if err != nil && s.request.LeaveStopped {
		err = s.leaveOut(false)
	}
	if err != nil {
		for _, m := range s.where(func(m *member) bool { return m.unreachable != nil && m.Core() }) {
			err = reason.Together(m.unreachable, err)
		}
		return err
	}
	for _, m := range s.where(func(m *member) bool { return m.leftOut && !m.Leaving() }) {
		s.Env.Report.Warn(reason.NodeLeftOut.New("The node {name} is not running or cannot be reached, and is left as it is", "name", m.Name).Because(m.unreachable))
	}
	return nil
}

// accountForLosses deals with machines that are gone, and their etcd data perhaps with them.
func (s *start) accountForLosses() {
	voters := s.where(func(m *member) bool { return m.Etcd && (m.Joined || m.Founder) && !m.Leaving() })
	lost := profile.Count(voters, func(m *member) bool { return m.fresh })
	for _, m := range s.where(func(m *member) bool { return m.fresh && m.Joined }) {
		s.Env.Report.Info("The node {name} was removed outside devk, and is made anew", "name", m.Name)
	}
	if lost > 0 && 2*lost >= len(voters) {
		s.Profile.Refound()
		return
	}
	for _, m := range voters {
		if m.fresh && m.Joined {
			m.Joined, m.Founder, m.Peers = false, false, nil
		}
	}
}

func (s *start) leaveOut(leaveStopped bool) error {
	up := map[string]bool{}
	for _, m := range s.members {
		switch state := m.status.State; {
		case m.unreachable != nil:
			m.leftOut = true
		case m.Leaving():
			// The vote of a member of etcd may be needed for its own removal.
			m.leftOut = state == driver.Missing || state == driver.Stopped && !m.Core()
		default:
			m.leftOut = leaveStopped && state == driver.Stopped && m.Joined && m.Name != s.request.Wake
		}
		up[m.Name] = !m.leftOut
	}
	counted := s.where(func(m *member) bool { return m.Removal != profile.Begun })
	if err := profile.CheckQuorum(nodesOf(counted), func(node profile.Node) bool { return up[node.Name] }); err != nil {
		return err
	}
	if len(s.where((*member).servesAPI)) == 0 {
		return reason.Quorum.New("No control plane would be running")
	}
	return nil
}

// checkShape refuses nodes that the driver cannot provide.
func (s *start) checkShape() error {
	p, traits := s.Profile, s.Driver.Traits()
	if traits.SingleNode && len(p.Nodes) > 1 {
		return reason.DriverUnknown.New("The {driver} driver has one node only", "driver", p.Driver).WithFix("Choose another --driver.")
	}
	if s.adopts() {
		if p.VirtualIP = cmp.Or(p.Kubernetes.Endpoint, p.VirtualIP); p.NeedsVirtualIP() && !p.VirtualIP.IsValid() {
			return reason.Usage.New("Several control planes need an address to share").WithFix("Pass --control-plane-endpoint with an unused address on their network.")
		}
		return nil
	}
	for _, m := range s.members {
		if m.Login != (driver.Login{}) {
			return reason.Usage.New("The node {name} has an address to log in at, and the {driver} driver makes its own machines", "name", m.Name, "driver", p.Driver).
				WithFix("Pass --driver=ssh, or take the address out.")
		}
	}
	if total := int(p.MemoryMiB) * len(s.where(func(m *member) bool { return !m.Leaving() })); !traits.SharesKernel && total > s.host.MemoryMiB {
		return reason.TooLittleMemory.New("The nodes need {size} MiB together, and {driver} has {has} MiB", "size", strconv.Itoa(total), "driver", p.Driver, "has", strconv.Itoa(s.host.MemoryMiB))
	}
	wanted, _ := s.wantedSubnet()
	return p.Clone().Place(cmp.Or(wanted, p.Network, traits.FirstSubnet))
}

// describe says what the start would do to each setting and node, and what data would go.
func (s *start) describe(ctx context.Context) error {
	report := s.Env.Report
	s.announceChanges()
	for _, m := range s.members {
		switch {
		case m.Leaving():
			report.Info("Would remove the node {name}", "name", m.Name)
		case m.leftOut:
			report.Info("Would leave the node {name} as it is", "name", m.Name)
		case m.fresh:
			report.Info("Would add the node {name} as {roles}", "name", m.Name, "roles", m.RoleList())
		case s.upgrades(m):
			report.Info("Would upgrade the node {name} to {version}", "name", m.Name, "version", s.target.versionFor(*m.Node))
		default:
			report.Info("Would keep the node {name}", "name", m.Name)
		}
	}
	return s.describeLosses(ctx)
}
