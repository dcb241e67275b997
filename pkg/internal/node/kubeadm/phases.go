package kubeadm

import (
	"context"
	"net/netip"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"devk/pkg/config"
	"devk/pkg/driver"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/node/provision"
	"devk/pkg/internal/report/event"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
	"devk/pkg/internal/sys/shell"
)

// Finishing is what the phases that write to the API server work with.
type Finishing struct {
	Client *kube.Client
	// ControlPlanes has a runner for each control plane. The first reaches the Setup's own node.
	ControlPlanes []driver.Runner
	// Nodes are all the nodes that are up.
	Nodes []state.Node
	// Host is this computer's address for pods, if they have one.
	Host netip.Addr
	// New is true until the cluster has been through these phases once.
	New bool
	// BeforeControllers, if set, is what a new cluster's controllers and scheduler have to wait for.
	BeforeControllers func(context.Context) error
	Report            event.Reporter
}

// Finish runs the phases that write to the API server, side by side, as soon as
// it serves. A cluster that is new also gets a head start on its system pods.
func (s Setup) Finish(ctx context.Context, f Finishing) error {
	changes, err := s.apiChanges()
	if err != nil {
		return err
	}
	return phases{
		Finishing: f, changes: changes, declarer: declarer{setup: s},
		headStart: headStart{
			client: f.Client, nodes: f.Nodes, host: f.Host,
			kubeProxy: s.KubeProxyMode != config.NoKubeProxy, caCert: s.Keys.CA.Cert,
		},
		sharedAddress: s.VirtualIP.IsValid(), emulated: s.emulated(),
	}.run(ctx)
}

// phases writes to the API server all that a cluster needs once its control plane serves.
type phases struct {
	Finishing
	// changes are the phases that kubeadm itself runs.
	changes   []provision.Change
	declarer  declarer
	headStart headStart
	// sharedAddress is true if the control planes share a virtual IP.
	sharedAddress bool
	emulated      bool
}

func (p phases) run(ctx context.Context) error {
	// The node agent keeps the two programs waiting, so their containers can be made while the API server leaves a core free.
	paced := p.New && p.BeforeControllers == nil && !p.sharedAddress && !p.emulated
	if paced {
		if _, err := shell.Output(ctx, p.ControlPlanes[0], releaseScript); err != nil {
			return reason.Bootstrap.Wrap(err, "kubeadm could not set up {part}", "part", "controllers")
		}
	}
	if err := p.Report.Span("API server serves", func() error { return p.awaitAPI(ctx) }); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	beside := func(part string, work func() error) {
		group.Go(func() error {
			return reason.Bootstrap.Wrap(p.Report.Span(part, work), "kubeadm could not set up {part}", "part", part)
		})
	}
	for _, change := range p.changes {
		// A container that was made again has forgotten its changes, but the cluster has kept the pods that they replace.
		if !p.New {
			change.Prelude += "\nupdating=yes"
		}
		beside(change.Name, func() error { return p.runPhase(ctx, p.ControlPlanes[0], change) })
	}
	if !p.New {
		beside("host names", func() error { return nameHost(ctx, p.Client, p.Host) })
	}
	beside("nodes", func() error {
		var first errgroup.Group
		if p.New {
			// A kubelet lists its static pods as soon as it sees its Node, and they are refused until their priority class exists.
			first.Go(func() error { return kube.Retry(ctx, func() error { return p.headStart.admitSystemPods(ctx) }) })
		}
		// With their pod ranges set, the controller manager hands out no others.
		first.Go(func() error { return p.declarer.declareNodes(ctx, p.Client, p.Nodes) })
		if err := first.Wait(); err != nil || !p.New {
			return err
		}
		beside("system pods", func() error { return p.headStart.createSystemPods(ctx) })
		beside("the controllers' accounts", func() error { return createAccounts(ctx, p.Client) })
		if paced {
			return nil
		}
		if p.BeforeControllers != nil {
			if err := p.BeforeControllers(ctx); err != nil {
				return err
			}
		}
		for _, runner := range p.ControlPlanes {
			beside("controllers", func() error { return release(ctx, runner, p.Client) })
		}
		return nil
	})
	return group.Wait()
}

// runPhase tries again where control planes share an address. While their API servers start, that has
// no holder or moves from one to another, and kubeadm gives up on some requests after one try.
// It tries again on a slow host too, since kubeadm gives each request 10 s. There only the start's own limit ends such time-outs.
func (p phases) runPhase(ctx context.Context, runner driver.Runner, phase provision.Change) error {
	const tries = 5
	for try := 1; ; try++ {
		_, err := provision.Apply(ctx, runner, "", phase)
		if err == nil || !p.sharedAddress && !p.emulated || ctx.Err() != nil {
			return err
		}
		if timedOut := p.emulated && strings.Contains(err.Error(), "Client.Timeout exceeded"); try >= tries && !timedOut {
			return err
		}
	}
}

func (p phases) awaitAPI(ctx context.Context) error {
	return kube.Retry(ctx, func() error {
		// The API server exits if its own set-up takes too long, so a slow host leaves it the CPU.
		if p.emulated {
			return p.Client.Check(ctx, "/readyz")
		}
		_, err := kube.Get[corev1.Namespace](ctx, p.Client, "/api/v1/namespaces/kube-system")
		return err
	})
}

// release starts the static pods that were held back, once the API server has begun to make its roles.
func release(ctx context.Context, runner driver.Runner, client *kube.Client) error {
	_, err := kube.Await[metav1.PartialObjectMetadata](ctx, client, "/apis/rbac.authorization.k8s.io/v1/clusterroles", "cluster-admin", nil)
	if err == nil {
		_, err = shell.Output(ctx, runner, releaseScript)
	}
	return err
}
