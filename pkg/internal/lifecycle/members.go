package lifecycle

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"devk/pkg/driver"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/reason"
)

// atOnce bounds the nodes that devk works on, and so its connections.
const atOnce = 16

// member is a node as one start sees it. Its Node is the profile's own, and
// changes only while no other member is being worked on.
type member struct {
	*profile.Node
	status driver.Status
	// unreachable is why a host could not be asked for its status.
	unreachable error
	// leftOut is true of a node that this start does not bring up.
	leftOut bool
	// fresh is true of a machine that this start has to create.
	fresh bool
	// booted is true of a machine that was not running when this start began.
	booted        bool
	userNamespace bool
	runner        driver.Runner
}

// active reports whether the node is brought in line with the spec.
func (m *member) active() bool { return !m.leftOut && m.Removal != profile.Begun }

func (m *member) stays() bool { return m.active() && !m.Leaving() }

// joinsLater reports whether the node needs a cluster that works in order to be set up.
func (m *member) joinsLater() bool { return !m.Joined && (!m.Core() || m.Etcd && !m.Founder) }

func (m *member) servesAPI() bool { return m.active() && m.ControlPlane && !m.joinsLater() }

// enlist makes the members match the profile's nodes, and keeps what is known of each.
func (s *start) enlist() {
	known := map[string]*member{}
	for _, m := range s.members {
		known[m.Name] = m
	}
	s.members = nil
	for i := range s.Profile.Nodes {
		node := &s.Profile.Nodes[i]
		m := known[node.Name]
		if m == nil {
			m = new(member)
		}
		m.Node = node
		s.members = append(s.members, m)
	}
}

func (s *start) where(match func(*member) bool) []*member {
	return slices.DeleteFunc(slices.Clone(s.members), func(m *member) bool { return !match(m) })
}

// prefer returns a member that matches, and one that stays if there is any.
func (s *start) prefer(match func(*member) bool) *member {
	matches := s.where(match)
	return matches[max(0, slices.IndexFunc(matches, (*member).stays))]
}

// lead is the control plane that devk talks to. The plan has made sure that there is one.
func (s *start) lead() *member { return s.prefer((*member).servesAPI) }

func nodesOf(members []*member) (nodes []profile.Node) {
	for _, m := range members {
		nodes = append(nodes, *m.Node)
	}
	return nodes
}

// connect gives a member its runner. Only the few core nodes keep a connection.
func (s *start) connect(ctx context.Context, m *member) (err error) {
	if machine := s.Machine(*m.Node); m.Core() {
		m.runner, err = s.Driver.Connect(ctx, machine)
	} else {
		m.runner = visitor{s.Cluster, machine}
	}
	return err
}

func (m *member) disconnect() {
	if m.runner != nil {
		_ = m.runner.Close()
		m.runner = nil
	}
}

// visitor is a runner that connects for each command.
type visitor struct {
	cluster *Cluster
	machine driver.Machine
}

func (v visitor) Run(ctx context.Context, command driver.Command) error {
	return v.cluster.connected(ctx, v.machine, func(runner driver.Runner) error { return runner.Run(ctx, command) })
}

func (visitor) Close() error { return nil }

// sideBySide stops at the first failure.
func sideBySide[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, item := range items {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return work(ctx, item)
		})
	}
	return group.Wait()
}

// despiteFailures is sideBySide for work that should reach every item, and reports all that failed.
func despiteFailures[T any](items []T, work func(index int, item T) error) error {
	var group errgroup.Group
	group.SetLimit(atOnce)
	failures := make([]error, len(items))
	for i, item := range items {
		group.Go(func() error {
			failures[i] = work(i, item)
			return nil
		})
	}
	_ = group.Wait()
	return reason.Together(failures...)
}
