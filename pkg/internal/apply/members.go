package apply

import (
	"context"
	"slices"

	"devk/pkg/driver"
	"devk/pkg/internal/live"
	"devk/pkg/internal/node/provision"
	"devk/pkg/internal/plan"
	"devk/pkg/internal/state"
	"devk/pkg/internal/sys/parallel"
)

// member is a planned node while actions work on it. Its Node is the profile's own,
// and changes only in an action that runs alone.
type member struct {
	*plan.Member
	// booted is true of a machine that was not running when the command began.
	booted bool
	// reconfigured is true once the machine has its current ports and mounts.
	reconfigured bool
	// restarted is true if this command has replaced the node's static pods.
	restarted bool
	runner    driver.Runner
}

func (r *Run) where(match func(*member) bool) []*member { return plan.Where(r.members, match) }

func (r *Run) member(name string) *member {
	return r.members[slices.IndexFunc(r.members, func(m *member) bool { return m.Name == name })]
}

// forget drops a node that has been removed, and points the other members at their nodes' new places in the profile.
func (r *Run) forget(name string) {
	r.Profile.Forget(name)
	left := make([]*member, len(r.Profile.Nodes))
	for i := range left {
		left[i] = r.member(r.Profile.Nodes[i].Name)
		left[i].Node = &r.Profile.Nodes[i]
	}
	r.members = left
}

// prefer returns a member that matches, and one that stays if there is any.
func (r *Run) prefer(match func(*member) bool) *member {
	matches := r.where(match)
	return matches[max(0, slices.IndexFunc(matches, (*member).Stays))]
}

// lead is the control plane that devk talks to. The plan has made sure that there is one.
func (r *Run) lead() *member { return r.prefer((*member).ServesAPI) }

func nodesOf(members []*member) (nodes []state.Node) {
	for _, m := range members {
		nodes = append(nodes, *m.Node)
	}
	return nodes
}

// connect gives a member its runner. Only the few core nodes keep a connection.
func (r *Run) connect(ctx context.Context, m *member) (err error) {
	machine := r.Machine(*m.Node)
	var runner driver.Runner = visitor{r.Cluster, machine}
	if m.Core() {
		if runner, err = r.Driver.Connect(ctx, machine); err != nil {
			return err
		}
	}
	m.runner = provision.Remembering(runner)
	return nil
}

func (m *member) disconnect() {
	if m.runner != nil {
		_ = m.runner.Close()
		m.runner = nil
	}
}

// visitor is a runner that connects for each command.
type visitor struct {
	cluster *live.Cluster
	machine driver.Machine
}

func (v visitor) Run(ctx context.Context, command driver.Command) error {
	return v.cluster.Connected(ctx, v.machine, func(runner driver.Runner) error { return runner.Run(ctx, command) })
}

func (visitor) Close() error { return nil }

func (r *Run) onAll(ctx context.Context, script string) error {
	return parallel.Each(ctx, r.where((*member).Active), func(ctx context.Context, m *member) error { return m.run(ctx, script) })
}

// run runs a script that may call the functions of provision.Apply.
func (m *member) run(ctx context.Context, script string) error {
	_, err := provision.Apply(ctx, m.runner, script)
	return err
}
