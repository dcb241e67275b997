// Package apply carries out a plan. Each action is a small type whose fields are all that it may touch, and each looks
// before it acts, so an action that has been cut short can be run again.
package apply

import (
	"context"
	"fmt"
	"time"

	"devk/pkg/driver"
	"devk/pkg/internal/artifact/agent"
	"devk/pkg/internal/artifact/bundle"
	"devk/pkg/internal/artifact/kit"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/kube/ready"
	"devk/pkg/internal/live"
	"devk/pkg/internal/node/pki"
	"devk/pkg/internal/plan"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/sys/parallel"
	"devk/pkg/internal/workload/addons"
	"devk/pkg/internal/workload/prepared"
	"devk/pkg/internal/workload/setup"
)

// DefaultWaitTimeout is how long Kubernetes gets to become usable.
const DefaultWaitTimeout = 6 * time.Minute

// Options say how a plan is carried out. They do not change what it does.
type Options struct {
	Wait []ready.Condition
	// WaitTimeout is zero for the default, stretched to the host's speed.
	WaitTimeout time.Duration
	// KeepContext leaves kubectl's current context as it is.
	KeepContext bool
	// Patient gives optional downloads all the time that they take.
	Patient bool
	// Bundle is the bundle that the goal names.
	Bundle *bundle.Bundle
	// SetUp, if set, is the goal's set-up as it has just been resolved.
	SetUp *setup.Resolved
	// FetchOrigin gets the snapshot that the goal imports.
	FetchOrigin func(context.Context) (*prepared.Import, error)
}

// Run is one plan being carried out. It holds what earlier actions have found, and hands that to the later ones.
// No action sees the Run itself. A result is assigned only by an action that no reader of it runs beside.
type Run struct {
	cluster *live.Cluster
	options Options
	goal    plan.Goal
	steps   plan.Graph
	host    driver.Host
	roster  *roster

	// inputs is the result of Check.
	inputs inputs
	kits   fetchedKits
	// incoming is the snapshot that the cluster is being created from, if it is.
	incoming *prepared.Import
	resolved *setup.Resolved
	// imageServer is nil if nodes do without one.
	imageServer *live.ImageServer
	pulls       pullSettings
	keys        pki.Bundle
	// api and installer reach the lead control plane, once the cluster is being brought up or its addons are being changed.
	api       *kube.Client
	installer addons.Installer
}

// New gives the cluster the plan's profile. It saves nothing yet.
func New(cluster *live.Cluster, planned plan.Plan, options Options) *Run {
	cluster.Profile = planned.Profile
	return &Run{
		cluster: cluster, options: options, goal: planned.Goal, steps: planned.Steps, host: planned.Host,
		roster: newRoster(cluster.Env.Profiles, planned), kits: fetchedKits{byVersion: map[string]*kit.Kit{}},
	}
}

// Check reads what the plan needs of this computer, and refuses a plan that could not be carried out here. It changes nothing.
func (r *Run) Check(ctx context.Context) (err error) {
	c := r.cluster
	check := preflight{
		roster: r.roster, goal: r.goal, host: r.host, env: c.Env, nodes: c.Nodes(), registry: c.Registry(), kubeContext: c.KubeContext(),
		topology: r.topology(), neighbours: r.neighbours(), ports: c.Ports(),
	}
	r.inputs, err = check.run(ctx)
	return err
}

// Execute runs the plan's actions, each as soon as those before it have ended.
func (r *Run) Execute(ctx context.Context) error {
	// The profile that tells a prune what this cluster needs may be yet to be saved.
	release, err := r.cluster.Env.Cache("").Locks().Hold(ctx)
	if err != nil {
		return err
	}
	defer release()
	defer r.roster.disconnect()
	return schedule(ctx, r.steps, r.do)
}

func (r *Run) fetchKit() fetchKit {
	c := r.cluster
	return fetchKit{kits: c.Kits(), driver: c.Driver, driverName: c.Profile.Driver, store: c.Env.Cache(""), report: c.Env.Report}
}

// do gives an action to the type that carries it out, together with what that type needs.
func (r *Run) do(ctx context.Context, action plan.Action) (err error) {
	c, roster := r.cluster, r.roster
	env, report, log := c.Env, c.Env.Report, c.Env.Log
	log.Debug("began an action", "action", fmt.Sprintf("%T%+[1]v", action))
	switch action := action.(type) {
	// The cache.
	case plan.FetchOrigin:
		r.incoming, err = r.options.FetchOrigin(ctx)
		return err
	case plan.InstallBundle:
		return r.fetchKit().install(ctx, action, r.options.Bundle)
	case plan.FetchKit:
		r.kits.byVersion[action.Version], r.kits.addons, err = r.fetchKit().run(ctx, action)
		return err
	case plan.FetchAgent:
		_, err = agent.Ensure(ctx, env.Cache(""), c.Profile.Arch)
		return err
	case plan.FetchAddon:
		return fetchAddon{addons: c.Addons(), patient: r.options.Patient, report: report}.run(ctx, action)

	// Machines and their network.
	case plan.AssignAddresses:
		assign := assignAddresses{roster: roster, nodes: c.Nodes(), neighbours: r.neighbours(), store: env.Cache(""), log: log}
		return report.Span("network", func() error { return assign.run(ctx, action) })
	case plan.CreateMachine:
		m := roster.named(action.Node)
		return r.startMachine(r.kits.byVersion[m.BornWith]).run(ctx, m)
	case plan.StartMachine:
		return r.startMachine(nil).run(ctx, roster.named(action.Node))
	case plan.KeepMachine:
		return r.startMachine(nil).run(ctx, roster.named(action.Node))
	case plan.ReconfigureMachine:
		return reconfigureMachine{start: r.startMachine(nil), pods: c.Pods(), agent: c.HostAgent()}.run(ctx, roster.named(action.Node))
	case plan.LearnAddresses:
		return learnAddresses{roster}.run()
	case plan.ProbeRoutes:
		r.host.Routable = probeRoutes{roster: roster, nodes: c.Nodes(), host: r.host}.run()
		gauge := gaugeSpeed{roster: roster, sharesKernel: c.Driver.Traits().SharesKernel, report: report, log: log}
		r.host.Slowdown = max(r.host.Slowdown, gauge.run(ctx))
		return nil

	// What the host agent does.
	case plan.ShareFolders:
		return shareFolders{profile: c.Profile, agent: c.HostAgent(), timeout: r.timeout()}.run(ctx, roster.named(action.Node))
	case plan.ForwardPorts:
		m := roster.named(action.Node)
		return c.Ports().Forward(ctx, *m.Node, m.Status)
	case plan.PlaceImageServer:
		r.imageServer, err = placeImageServer{service: c.ImageService(), host: r.host, profile: c.Profile, log: log}.run(ctx, action)
		return err
	case plan.EndImageServer:
		return c.ImageService().End()
	case plan.ServeImages:
		r.imageServer, err = serveImages{
			server: r.imageServer, service: c.ImageService(), agent: c.HostAgent(), roster: roster,
			host: r.host, timeout: r.timeout(), report: report, log: log,
		}.run(ctx)
		return err
	case plan.HookPods:
		return podHook{api: r.api, profile: c.Profile, log: log}.add(ctx, r.imageServer)
	case plan.UnhookPods:
		return podHook{api: r.api, profile: c.Profile, log: log}.remove(ctx)
	case plan.ExposeRegistry:
		return exposeRegistry{registry: c.Registry(), report: report}.run(ctx, action)
	case plan.SetProxy:
		set := setProxy{roster: roster, host: r.host, proxy: c.Proxy(), settings: env.Proxy, inputs: r.inputs, report: report}
		r.pulls, err = set.run(ctx, action)
		return err

	// Keys, programs, files and images on the nodes.
	case plan.RecoverKeys:
		return r.exits().blame(ctx, recoverKeys{roster: roster, dir: c.Dir(), report: report}.run(ctx))
	case plan.IssueCertificates:
		r.keys, err = issueCertificates{roster: roster, dir: c.Dir()}.run()
		return err
	case plan.InstallRelease:
		return r.exits().blame(ctx, installRelease{programs: r.programs(), report: report}.run(ctx, roster.named(action.Node)))
	case plan.ConfigureNodes:
		configure := configureNodes{setup: r.nodeSetup(), programs: r.programs(), exits: r.exits(), states: r.states(), report: report}
		return configure.run(ctx, action)
	case plan.ConfigureForAddons:
		return configureForAddons{r.nodeSetup()}.run(ctx)
	case plan.SupplyImages:
		return supplyImages{
			roster: roster, store: env.Cache(r.inputs.trusted), addons: c.Addons(), baked: r.kits.addons,
			preloads: c.Preloads(), ledger: c.Images().Ledger(), report: report,
		}.run(ctx, action)

	// Bringing the cluster up.
	case plan.BringUp:
		return r.bringUp(ctx, action)
	case plan.FinishKubeadm:
		return finishKubeadm{
			topology: r.topology(), keys: r.keys, api: r.api, seeds: r.seeds(), report: report,
			origin: origin{
				states: r.states(), host: r.host, incoming: r.incoming, servesAPI: r.readiness().waiter(roster.lead()).AwaitAPIService,
			},
		}.run(ctx)
	case plan.JoinEtcd:
		return joinEtcd{setup: r.nodeSetup(), report: report}.run(ctx, roster.named(action.Node))
	case plan.JoinWorkers:
		return joinWorkers{setup: r.nodeSetup(), report: report}.run(ctx, action)
	case plan.AwaitUsable:
		return r.readiness().await(ctx, roster.where((*member).Stays), r.options.Wait)
	case plan.ConfirmSettings:
		c.Profile.LastGood = nil
		return roster.save()

	// Addons.
	case plan.ChangeAddons:
		return r.changeAddons(ctx, action)
	case plan.InstallAddon:
		return installAddon{
			installer: r.installer, addons: c.Addons(), baked: r.kits.addons, deleteData: r.goal.DeleteData,
			waits: len(r.options.Wait) > 0, report: report,
		}.run(ctx, action)
	case plan.RemoveAddon:
		return removeAddon{installer: r.installer, deleteData: r.goal.DeleteData, report: report}.run(ctx, action)

	// The set-up.
	case plan.ResolveSetUp:
		r.resolved, err = r.resolveSetUp(ctx)
		return err
	case plan.SetUp:
		return r.setUp(ctx, action)
	case plan.LoadImages:
		nodes, stays := r.installer.Nodes, roster.where((*member).Stays)
		nodes.Upkeep = c.Images().Upkeep()
		nodes.Changed = func(names ...string) error { return c.Images().Ledger().Note(ctx, namesOf(stays), names) }
		return loadImages{images: r.resolved.Images, nodes: nodes, report: report}.run(ctx)
	case plan.InstallChart:
		return r.withCharts(func(a charts) error { return a.install(ctx, action.Release) })
	case plan.RemoveChart:
		return r.withCharts(func(a charts) error { return a.remove(ctx, action.Release) })
	case plan.FinishSetUp:
		c.Profile.SetUpPending = false
		return roster.save()

	// Removals and upgrades.
	case plan.Uncordon:
		return uncordon{roster: roster, api: r.api}.run(ctx, roster.named(action.Node))
	case plan.RemoveNode:
		// The control plane that brought the cluster up may be the one that goes, now that its successor has joined.
		if r.api, err = roster.lead().client(r.keys); err != nil {
			return err
		}
		return removeNode{
			roster: roster, nodes: c.Nodes(), losses: c.Losses(), api: r.api, host: r.host,
			timeout: r.timeout(), force: r.goal.Force, report: report, log: log,
		}.run(ctx, action)
	case plan.BackUpEtcd:
		return backUpEtcd{etcd: roster.etcd(), dir: c.Dir(), version: c.Profile.Kubernetes.Version, report: report}.run(ctx)
	case plan.UpgradeNode:
		return upgradeNode{setup: r.nodeSetup(), programs: r.programs(), readiness: r.readiness(), report: report}.run(ctx, action)

	// Snapshots.
	case plan.SaveBaseline:
		return saveBaseline{states: r.states(), readiness: r.readiness(), seeds: r.seeds()}.run(ctx)
	case plan.SaveSnapshot:
		return saveSnapshot{r.states()}.run(ctx, action.Name)
	case plan.RestoreSnapshot:
		return restore{states: r.states(), host: r.host}.toSnapshot(ctx, action.Name)
	case plan.Reset:
		return restore{states: r.states(), host: r.host}.reset(ctx, action)
	case plan.UndoRestore:
		return undoRestore{r.states()}.run(ctx)
	case plan.AwaitWorkloads:
		return awaitWorkloads{readiness: r.readiness(), snapshots: c.Snapshots()}.run(ctx, action.Snapshot)
	default:
		return fmt.Errorf("there is no way to carry out %T", action)
	}
}

// bringUp gives the parts of the action their client and installer, and runs them under one watch for crashes.
func (r *Run) bringUp(ctx context.Context, action plan.BringUp) error {
	c, lead := r.cluster, r.roster.lead()
	if settings := r.pulls.untestedProxy; settings != nil {
		r.pulls.untestedProxy = nil
		defer c.Checks().Beside(ctx, lead.runner, *settings)()
	}
	return c.Env.Report.Step("wait", msg.New("Waiting until the cluster is usable"), func() (err error) {
		// The context comes first, so that kubectl can look into a start that fails.
		if err := c.KubeContext().Put(ctx, c.API().Address(lead.Status), r.keys, !r.options.KeepContext); err != nil {
			return err
		}
		if r.api, err = lead.client(r.keys); err != nil {
			return err
		}
		// The installer is made now, since it reads the nodes that joins will be changing beside it.
		staying := r.roster.where((*member).Stays)
		r.installer = c.Addons().Installer(r.api, imageStores(c.Profile.Arch, c.Env.Cache(r.inputs.trusted), staying))
		return r.readiness().watch(ctx, staying, func(ctx context.Context) error { return schedule(ctx, action.Parts, r.do) })
	})
}

// changeAddons gives the parts of the action their runners, keys, client and installer, and runs them within the time limit.
func (r *Run) changeAddons(ctx context.Context, action plan.ChangeAddons) (err error) {
	c, members := r.cluster, r.roster.members
	ctx, cancel := context.WithTimeout(ctx, r.timeout())
	defer cancel()
	if err := parallel.Each(ctx, members, func(ctx context.Context, m *member) error { return m.connect(ctx, c.Nodes()) }); err != nil {
		return err
	}
	if r.keys, err = pki.Load(c.Dir()); err != nil {
		return err
	}
	if r.api, err = kube.New(c.API().Address(members[0].Status), r.keys); err != nil {
		return err
	}
	// The profile is saved first, so that the next start does not undo what a failure has left half done.
	if err := r.roster.save(); err != nil {
		return err
	}
	stores := imageStores(c.Profile.Arch, c.Env.Cache(r.inputs.trusted), members)
	stores.Upkeep = c.Images().Upkeep()
	r.installer = c.Addons().Installer(r.api, stores)
	return schedule(ctx, action.Parts, r.do)
}
