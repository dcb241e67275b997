package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"devk/pkg/driver"
	"devk/pkg/internal/drivers"
	"devk/pkg/internal/hostnet"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/provision"
	"devk/pkg/internal/reason"
)

// plan finds all that would keep the start from working, and changes nothing.
func (e Env) plan(ctx context.Context, name string, request StartRequest) (*start, error) {
	draft, saved, err := e.draft(name, request)
	if err != nil {
		return nil, err
	}
	s := &start{Cluster: &Cluster{Env: e, Profile: draft}, request: request}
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
	s.dropForeignOptions(entry)
	if draft.Spec, err = draft.Fit(s.host, s.Driver.Traits()); err != nil {
		return nil, err
	}
	draft.Arch = s.host.Arch

	exists := s.status.State != driver.Missing
	switch {
	case saved == nil && exists:
		return nil, reason.Leftovers.New("The node {name} exists, but its profile is gone", "name", name).WithFix("Run: {command}", "command", "devk delete -p "+name)
	case saved != nil && (exists || saved.Bootstrapped):
		if err := checkChange(draft, saved, entry); err != nil {
			return nil, err
		}
	default:
		draft.Kit = ""
	}
	if err := s.checkExtras(ctx); err != nil {
		return nil, err
	}
	if err := s.checkHost(ctx); err != nil {
		return nil, err
	}
	if s.logins, err = provision.RegistryLogins(ctx, draft.RegistryLogins); err != nil {
		return nil, err
	}
	if _, err := s.kubeadm().Config(); err != nil {
		return nil, err
	}
	return s, s.noteKubeconfig()
}

// chooseDriver opens the profile's driver or, if it names none, the best that is healthy.
func (s *start) chooseDriver(ctx context.Context) (drivers.Entry, error) {
	if s.Profile.Driver != "" {
		entry, err := drivers.Find(s.Profile.Driver)
		if err != nil {
			return entry, err
		}
		return entry, s.survey(ctx, entry)
	}
	var passedOver []error
	for _, entry := range drivers.All() {
		err := s.survey(ctx, entry)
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

// survey asks the driver about its host and about the machine at once. The host
// stays unset if the driver is not healthy.
func (s *start) survey(ctx context.Context, entry drivers.Entry) error {
	s.Driver = entry.Open(s.Env.Cache(s.trusted), s.Profile.DriverOptions)
	inspectCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	var inspection errgroup.Group
	inspection.Go(func() (err error) {
		s.status, err = s.Driver.Inspect(inspectCtx, s.Machine(s.Profile.Nodes[0]))
		return err
	})
	host, err := s.Driver.Probe(ctx)
	if err == nil {
		s.host = host
	} else {
		cancel()
	}
	return cmp.Or(err, inspection.Wait())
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

// checkHost refuses a machine that could not be made or reached.
func (s *start) checkHost(ctx context.Context) error {
	p := s.Profile
	if s.host.Remote != "" && (p.ListenAddress.IsLoopback() || p.ListenAddress.IsUnspecified()) {
		return reason.Usage.New("{driver} runs on {host}, whose loopback cannot be reached from here", "driver", p.Driver, "host", s.host.Remote).
			WithFix("Pass --listen-address with an IP of that host. The API server will be open to its network.")
	}
	if s.status.State == driver.Running || s.status.State == driver.Paused {
		return nil
	}
	if s.host.Remote == "" {
		anyPort := driver.Port{HostIP: p.ListenAddress, Protocol: "tcp"}
		if err := hostnet.CheckPorts(ctx, append(p.PublishedPorts(), anyPort)); err != nil {
			return err
		}
	}
	if s.status.State != driver.Missing {
		return nil
	}
	if wanted, ok := p.WantedSubnet(); ok && wanted != p.Network {
		if taken := s.takenSubnets(); slices.ContainsFunc(taken, wanted.Overlaps) {
			return reason.SubnetTaken.New("The subnet {subnet} overlaps {taken}, which is in use on this computer",
				"subnet", wanted.String(), "taken", taken[slices.IndexFunc(taken, wanted.Overlaps)].String())
		}
	}
	return s.Driver.Validate(ctx, s.Machine(profile.Node{NodeSpec: p.Nodes[0].NodeSpec}))
}
