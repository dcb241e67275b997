package lifecycle

import (
	"context"
	"time"

	"devk/pkg/driver"
	"devk/pkg/internal/msg"
	"devk/pkg/internal/netcheck"
	"devk/pkg/internal/pki"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/provision"
	"devk/pkg/internal/proxy"
	"devk/pkg/internal/ready"
)

// DefaultWaitTimeout is how long Kubernetes gets to become usable.
const DefaultWaitTimeout = 6 * time.Minute

// StartRequest is one run of `devk start`.
type StartRequest struct {
	// Values change the saved spec. Those left out stay as they are.
	Values profile.Values
	// Defaults come before Values, for a new cluster only.
	Defaults profile.Values

	Wait []ready.Condition
	// WaitTimeout is zero for the default, stretched to the host's speed.
	WaitTimeout time.Duration

	DryRun, DownloadOnly bool
	// Force skips the check of the SSH port.
	Force bool
	// KeepContext leaves kubectl's current context as it is.
	KeepContext bool
}

// start is the state of one Start.
type start struct {
	*Cluster
	request StartRequest
	host    driver.Host
	// status is the machine's, as last seen.
	status  driver.Status
	trusted string
	keys    pki.Bundle
	// proxy and logins are what the node pulls images with.
	proxy  proxy.Settings
	logins provision.Change
}

// Start makes the cluster match the request. Every step looks before it acts, so
// creating, restarting, reconfiguring and resuming after a crash are one path.
func (e Env) Start(ctx context.Context, name string, request StartRequest) (*Cluster, error) {
	// Bad input is refused before even the lock is made.
	if _, _, err := e.draft(name, request); err != nil {
		return nil, err
	}
	unlock, err := e.Profiles.Lock(ctx, name, e.Report)
	if err != nil {
		return nil, err
	}
	defer unlock()

	if !request.DryRun && !request.DownloadOnly {
		if err := e.finishInterrupted(ctx, name); err != nil {
			return nil, err
		}
	}
	var s *start
	if err := e.Report.Span("plan", func() (err error) {
		s, err = e.plan(ctx, name, request)
		return err
	}); err != nil {
		return nil, err
	}
	if request.DryRun {
		return s.Cluster, nil
	}
	if request.DownloadOnly {
		if err := s.download(ctx); err != nil {
			return nil, err
		}
		return s.Cluster, s.prepareExtras(ctx)
	}
	return s.Cluster, s.converge(ctx)
}

func (s *start) download(ctx context.Context) error {
	kit, err := s.Kit(ctx)
	if fetcher, ok := s.Driver.(driver.Fetcher); ok && err == nil && s.Profile.Driver != "" {
		return fetcher.Fetch(ctx, kit)
	}
	return err
}

func (s *start) converge(ctx context.Context) error {
	var kit driver.Kit
	if s.status.State == driver.Missing {
		var err error
		if kit, err = s.prepareImage(ctx); err != nil {
			return err
		}
	}
	if err := s.prepareExtras(ctx); err != nil {
		return err
	}

	// From here on things are created, so the profile that names them comes first.
	if err := s.save(); err != nil {
		return err
	}
	report := s.Env.Report
	if err := report.Step("node", s.nodeMessage(), func() error { return s.bringUp(ctx, kit) }); err != nil {
		return err
	}
	node := s.Profile.Nodes[0]
	netcheck.Proxy(s.Env.Proxy, node.IP, report)
	var err error
	if s.proxy, err = s.nodeProxy(ctx, s.host); err != nil {
		return err
	}

	return s.connected(ctx, s.Machine(node), func(runner driver.Runner) error {
		version := s.Profile.Kubernetes.Version
		if err := report.Step("kubeadm", msg.New("Configuring Kubernetes {version}", "version", version), func() error {
			return s.configure(ctx, runner)
		}); err != nil {
			return s.blameExit(ctx, err)
		}
		if !s.Profile.Bootstrapped {
			if err := s.loadPreloads(ctx, runner); err != nil {
				return err
			}
		}
		finishChecks := s.checkBeside(ctx, runner, s.proxy)
		defer finishChecks()
		return report.Step("wait", msg.New("Waiting until the cluster is usable"), func() error { return s.finish(ctx, runner) })
	})
}

func (s *start) nodeMessage() msg.Message {
	pairs := []string{"name", s.Profile.Name, "driver", s.Profile.Driver}
	switch s.status.State {
	case driver.Missing:
		return msg.New("Creating the node {name} on {driver}", pairs...)
	case driver.Running:
		return msg.New("Checking the node {name} on {driver}", pairs...)
	default:
		return msg.New("Starting the node {name} on {driver}", pairs...)
	}
}
