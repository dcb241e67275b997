package lifecycle

import (
	"cmp"
	"context"
	"time"

	"devk/pkg/driver"
	"devk/pkg/internal/cni"
	"devk/pkg/internal/kit"
	"devk/pkg/internal/msg"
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
	// Nodes returns those that the cluster should have. If it is nil, they stay as they are.
	Nodes   func(*profile.Profile) ([]profile.NodeSpec, error)
	Upgrade Upgrade
	// LeaveStopped wakes no node but the one named by Wake, unless the cluster needs them.
	LeaveStopped bool
	Wake         string

	Wait []ready.Condition
	// WaitTimeout is zero for the default, stretched to the host's speed.
	WaitTimeout time.Duration

	DryRun, DownloadOnly bool
	// Force skips the check of the SSH port, and removes nodes without draining or reaching them.
	Force bool
	// DeleteData is consent to lose the data of nodes and objects that have left a file or a folder.
	DeleteData bool
	// KeepSettings is for every command but start. The nodes keep the proxy, the trusted CAs,
	// the logins and the user's manifests that they have, whatever this computer has by now.
	KeepSettings bool
	// KeepContext leaves kubectl's current context as it is.
	KeepContext bool

	// interlude works on the nodes before the wait.
	interlude func(context.Context, *start) error
	// revert goes back to the last tuning that worked.
	revert bool
	// withoutAddons is for a start that is needed only in order to look into the cluster.
	withoutAddons bool
}

// start is the state of one Start.
type start struct {
	*Cluster
	request StartRequest
	host    driver.Host
	members []*member
	// kits has those that nodes are made from or upgraded to, by version.
	kits    map[string]*kit.Kit
	target  target
	network cni.Network
	trusted string
	keys    pki.Bundle
	// proxy and logins are what the node pulls images with. pulling has the changes that give nodes all of that.
	proxy   proxy.Settings
	logins  provision.Change
	pulling []provision.Change
	// changes are the settings that differ from the saved ones.
	changes []profile.Change
	consent consent
	// checked is set once the network has been looked at from inside.
	checked bool
	// pristine is true while the cluster holds nothing of the user's.
	pristine bool
	// hasRun is true if Kubernetes has been up before, so that there may be data.
	hasRun bool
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
		if err := e.afterInterruption(ctx, name, request); err != nil {
			return nil, err
		}
	}
	s, err := e.start(ctx, name, request)
	if s == nil {
		return nil, err
	}
	return s.Cluster, s.revertAfter(ctx, err)
}

// start returns nil if it failed before it changed anything. The caller holds the lock.
func (e Env) start(ctx context.Context, name string, request StartRequest) (s *start, err error) {
	if err := e.Report.Span("plan", func() (err error) {
		s, err = e.plan(ctx, name, request)
		return err
	}); err != nil {
		return nil, err
	}
	if request.interlude == nil {
		e.noteEndOfLife(cmp.Or(s.target.version, s.Profile.Kubernetes.Version))
	}
	switch {
	case request.DryRun:
		return s, s.describe(ctx)
	case request.DownloadOnly:
		if err := s.download(ctx); err != nil {
			return nil, err
		}
		return s, s.prepareExtras(ctx)
	}
	if s, err = s.withConsent(ctx); err != nil {
		return nil, err
	}
	s.announceChanges()
	return s, s.converge(ctx)
}

func (s *start) download(ctx context.Context) error {
	found, err := s.Kit(ctx)
	if fetcher, ok := s.Driver.(driver.Fetcher); ok && err == nil && s.Profile.Driver != "" {
		return fetcher.Fetch(ctx, found)
	}
	return err
}

func (s *start) converge(ctx context.Context) (err error) {
	if err := s.prepareKits(ctx); err != nil {
		return err
	}
	if err := s.prepareExtras(ctx); err != nil {
		return err
	}

	// From here on things are created, so the profile that names them comes first.
	if err := s.save(); err != nil {
		return err
	}
	defer func() {
		for _, m := range s.members {
			m.disconnect()
		}
	}()
	if err := s.bringUp(ctx); err != nil {
		return err
	}
	s.host.Routable = s.reachesNodes(s.host)
	s.Profile.Routable = s.routable(s.lead())
	if err := s.preparePulling(ctx); err != nil {
		return err
	}
	if err := s.settle(ctx); err != nil {
		return err
	}
	if err := s.trustTuning(); err != nil {
		return err
	}
	// Asking, removing and upgrading need a cluster that works, and leave one that must be brought in line again.
	leaving, upgrading := s.where(func(m *member) bool { return m.Leaving() }), s.where(s.upgrades)
	if len(leaving)+len(upgrading) == 0 && len(s.consent.refused) == 0 {
		return nil
	}
	if err := s.askAgain(ctx); err != nil {
		return err
	}
	if err := s.remove(ctx, leaving); err != nil {
		return err
	}
	if err := s.upgrade(ctx, upgrading); err != nil {
		return err
	}
	return s.settle(ctx)
}

// settle brings the nodes that are up in line with the spec, and waits until the cluster is usable.
func (s *start) settle(ctx context.Context) error {
	report := s.Env.Report
	message := msg.New("Configuring Kubernetes {version}", "version", s.Profile.Kubernetes.Version)
	if err := report.Step("kubeadm", message, func() error { return s.configureAll(ctx) }); err != nil {
		return s.blameExit(ctx, err)
	}
	if err := s.supplyImages(ctx); err != nil {
		return err
	}
	if err := s.undoRestore(ctx); err != nil {
		return err
	}
	s.freeStaged(ctx)
	if interlude := s.request.interlude; interlude != nil {
		s.request.interlude, s.checked = nil, true
		if err := interlude(ctx, s); err != nil {
			return err
		}
	}
	if !s.checked {
		s.checked = true
		defer s.checkBeside(ctx, s.lead().runner, s.proxy)()
	}
	return report.Step("wait", msg.New("Waiting until the cluster is usable"), func() error { return s.finish(ctx) })
}
