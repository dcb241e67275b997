// Package apply carries out a plan. Each action looks before it acts, so one that has been cut short can be run again.
package apply

import (
	"context"
	"fmt"
	"time"

	"devk/pkg/driver"
	"devk/pkg/internal/artifact/kit"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/kube/ready"
	"devk/pkg/internal/live"
	"devk/pkg/internal/network/proxy"
	"devk/pkg/internal/node/cni"
	"devk/pkg/internal/node/pki"
	"devk/pkg/internal/node/provision"
	"devk/pkg/internal/plan"
	"devk/pkg/internal/workload/addons"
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
}

// Run is one plan being carried out.
type Run struct {
	*live.Cluster
	options Options
	goal    plan.Goal
	steps   plan.Graph
	host    driver.Host
	members []*member

	// Check reads these from this computer.
	network cni.Network
	trusted string
	logins  provision.Change
	built   *provision.Built
	files   []provision.File

	// kits has those that nodes are made from or upgraded to, by version.
	kits map[string]*kit.Kit
	keys pki.Bundle
	// api and installer reach the lead control plane, once the cluster is being brought up.
	api       *kube.Client
	installer addons.Installer
	// pulling has the changes that give nodes their proxy, CAs and logins.
	pulling []provision.Change
	// untestedProxy is that of the nodes, until their way to a registry has been checked.
	untestedProxy *proxy.Settings
	// servesImages is the plan's wish. imageServer is nil if nodes do without one.
	servesImages bool
	imageServer  *live.ImageServer
	// pristine is true while the cluster holds nothing of the user's.
	pristine bool
}

// New gives the cluster the plan's profile. It saves nothing yet.
func New(cluster *live.Cluster, planned plan.Plan, options Options) *Run {
	cluster.Profile = planned.Profile
	r := &Run{
		Cluster: cluster, options: options, goal: planned.Goal, steps: planned.Steps, host: planned.Host,
		kits: map[string]*kit.Kit{}, pristine: planned.Goal.Saved == nil, servesImages: planned.ServesImages,
	}
	for _, m := range planned.Members {
		r.members = append(r.members, &member{Member: m})
	}
	return r
}

// Execute runs the plan's actions, each as soon as those before it have ended.
func (r *Run) Execute(ctx context.Context) error {
	// The profile that tells a prune what this cluster needs may be yet to be saved.
	release, err := r.Env.Cache("").Hold(ctx)
	if err != nil {
		return err
	}
	defer release()
	defer func() {
		for _, m := range r.members {
			m.disconnect()
		}
	}()
	return schedule(ctx, r.steps, r.do)
}

func (r *Run) do(ctx context.Context, action plan.Action) error {
	r.Env.Log.Debug("began an action", "action", fmt.Sprintf("%T%+[1]v", action))
	switch action := action.(type) {
	case plan.FetchKit:
		return r.fetchKit(ctx, action)
	case plan.FetchAddon:
		return r.fetchAddon(ctx, action)
	case plan.AssignAddresses:
		return r.Env.Report.Span("network", func() error { return r.assignAddresses(ctx, action) })
	case plan.CreateMachine:
		return r.startMachine(ctx, r.member(action.Node), true)
	case plan.StartMachine:
		return r.startMachine(ctx, r.member(action.Node), false)
	case plan.KeepMachine:
		return r.startMachine(ctx, r.member(action.Node), false)
	case plan.ReconfigureMachine:
		return r.reconfigureMachine(ctx, r.member(action.Node))
	case plan.LearnAddresses:
		return r.learnAddresses()
	case plan.ServeImages:
		return r.serveImages(ctx)
	case plan.SetProxy:
		return r.setProxy(ctx, action)
	case plan.ConfigureNodes:
		return r.configureNodes(ctx)
	case plan.UndoRestore:
		return r.undoRestore(ctx)
	case plan.BringUp:
		return r.bringUp(ctx, action)
	case plan.FinishKubeadm:
		if err := r.finishKubeadm(ctx); err != nil {
			return err
		}
		return r.hookPods(ctx)
	case plan.Uncordon:
		return r.uncordon(ctx, r.member(action.Node))
	case plan.JoinEtcd:
		return r.joinStep(r.member(action.Node), func(m *member) error { return r.joinEtcd(ctx, m) })
	case plan.JoinWorkers:
		return r.joinWorkers(ctx, action)
	case plan.InstallAddon:
		return r.installAddon(ctx, action)
	case plan.RemoveAddon:
		return r.removeAddon(ctx, action)
	case plan.SaveBaseline:
		return r.saveBaseline(ctx)
	case plan.AwaitUsable:
		return r.await(ctx, r.where((*member).Stays), r.options.Wait)
	case plan.TrustSettings:
		return r.trustSettings()
	case plan.RemoveNode:
		return r.removeNode(ctx, action)
	case plan.BackUpEtcd:
		return r.backUpEtcd(ctx)
	case plan.UpgradeNode:
		return r.upgradeNode(ctx, r.member(action.Node), action.Version)
	case plan.SaveSnapshot:
		return r.saveSnapshot(ctx, action.Name)
	case plan.RestoreSnapshot:
		return r.restoreSnapshot(ctx, action.Name)
	case plan.AwaitWorkloads:
		return r.awaitWorkloads(ctx, action.Snapshot)
	case plan.Reset:
		return r.reset(ctx)
	default:
		return fmt.Errorf("there is no way to carry out %T", action)
	}
}
