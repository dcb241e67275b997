package lifecycle

import (
	"context"
	"slices"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/msg"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/reason"
)

// remove takes nodes out one by one. Those that are down go first, since the others' votes are needed for that.
func (s *start) remove(ctx context.Context, leaving []*member) error {
	rank := map[bool]int{false: 1}
	slices.SortStableFunc(leaving, func(a, b *member) int { return rank[a.leftOut] - rank[b.leftOut] })
	for _, m := range leaving {
		if err := s.Env.Report.Step("remove "+m.Name, msg.New("Removing the node {name}", "name", m.Name), func() error {
			ctx, cancel := context.WithTimeout(ctx, s.waitTimeout())
			defer cancel()
			return s.removeNode(ctx, m)
		}); err != nil {
			return reason.NodeRemoval.Wrap(err, "Could not remove {name}", "name", m.Name)
		}
	}
	return nil
}

func (s *start) removeNode(ctx context.Context, m *member) error {
	client, err := s.client(s.lead())
	if err != nil {
		return err
	}
	if m.active() && m.Joined && !s.request.Force {
		if err := s.drain(ctx, client, m); err != nil {
			return err
		}
	}
	m.Removal = profile.Begun
	if err := s.save(); err != nil {
		return err
	}
	if err := client.DeleteNode(ctx, m.Name); err != nil {
		return err
	}
	if m.Etcd {
		if err := kube.Retry(ctx, func() error { return s.etcd().Remove(ctx, m.peer()) }); err != nil {
			return err
		}
	}
	if m.disconnect(); m.unreachable == nil {
		if err := s.Driver.Remove(ctx, s.Machine(*m.Node)); err != nil {
			return err
		}
	}
	// Its kubelet may have registered again meanwhile.
	if err := client.DeleteNode(ctx, m.Name); err != nil {
		return err
	}
	s.Profile.Forget(m.Name)
	s.enlist()
	return s.save()
}

// drain lets the node take pods again if it fails. After a kill, the next command does that.
func (s *start) drain(ctx context.Context, client *kube.Client, m *member) error {
	cordoned, err := client.Cordoned(ctx, m.Name)
	if err != nil {
		return err
	}
	// A cordon of the user's own stays.
	m.Cordoned = m.Cordoned || !cordoned
	if err := s.save(); err != nil {
		return err
	}
	if err = client.Drain(ctx, m.Name); err != nil {
		after, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.host.Stretch(answerTimeout))
		defer cancel()
		s.Env.Log.Debug("called off a drain", "node", m.Name, "error", s.uncordon(after, client, m))
	}
	return err
}

func (s *start) uncordon(ctx context.Context, client *kube.Client, m *member) error {
	if !m.Cordoned {
		return nil
	}
	if err := client.Uncordon(ctx, m.Name); err != nil {
		return err
	}
	m.Cordoned = false
	return s.save()
}
