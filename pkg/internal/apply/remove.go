package apply

import (
	"cmp"
	"context"
	"time"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/live"
	"devk/pkg/internal/plan"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
)

// forcedDrainTime is how long --force gives pods to leave.
const forcedDrainTime = 10 * time.Second

func (r *Run) removeNode(ctx context.Context, action plan.RemoveNode) error {
	m := r.member(action.Node)
	err := r.Env.Report.Step("remove "+m.Name, msg.New("Removing the node {name}", "name", m.Name), func() error {
		ctx, cancel := context.WithTimeout(ctx, r.waitTimeout())
		defer cancel()
		// The control plane that brought the cluster up may be the one that goes, now that its successor has joined.
		var err error
		if r.api, err = r.client(r.lead()); err != nil {
			return err
		}
		if action.OnlyListed {
			losses, err := r.NodeLosses(ctx, r.api, *m.Node, !m.LeftOut)
			if err = cmp.Or(err, live.Consent{Listed: action.Destroys}.Check(losses)); err != nil {
				return err
			}
		}
		if action.Drain {
			if err := r.drain(ctx, m); err != nil {
				return err
			}
		}
		return r.takeOut(ctx, m, action.GiveUp)
	})
	return reason.NodeRemoval.Wrap(err, "Could not remove {name}", "name", m.Name)
}

// takeOut is the part of a removal that loses data.
func (r *Run) takeOut(ctx context.Context, m *member, giveUp bool) error {
	m.Removal = state.Begun
	if err := r.Save(); err != nil {
		return err
	}
	if err := r.api.DeleteNode(ctx, m.Name); err != nil {
		return err
	}
	if m.Etcd {
		if err := kube.Retry(ctx, func() error { return r.etcd().Remove(ctx, m.peer()) }); err != nil {
			return err
		}
	}
	if m.disconnect(); !giveUp {
		if err := r.Driver.Remove(ctx, r.Machine(*m.Node)); err != nil {
			return err
		}
	}
	// Its kubelet may have registered again meanwhile.
	if err := r.api.DeleteNode(ctx, m.Name); err != nil {
		return err
	}
	r.forget(m.Name)
	return r.Save()
}

// drain lets the node take pods again if it fails. After a kill, the next command does that.
func (r *Run) drain(ctx context.Context, m *member) error {
	cordoned, err := r.api.Cordoned(ctx, m.Name)
	if err != nil {
		return err
	}
	// A cordon of the user's own stays.
	m.Cordoned = m.Cordoned || !cordoned
	if err := r.Save(); err != nil {
		return err
	}
	if r.goal.Force {
		brief, cancel := context.WithTimeout(ctx, r.host.Stretch(forcedDrainTime))
		defer cancel()
		r.Env.Log.Debug("drained a node as far as it would", "node", m.Name, "error", r.api.Drain(brief, m.Name))
		return ctx.Err()
	}
	if err = r.api.Drain(ctx, m.Name); err != nil {
		after, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.host.Stretch(live.AnswerTimeout))
		defer cancel()
		r.Env.Log.Debug("called off a drain", "node", m.Name, "error", r.uncordon(after, m))
	}
	return err
}

func (r *Run) uncordon(ctx context.Context, m *member) error {
	if !m.Cordoned {
		return nil
	}
	if err := r.api.Uncordon(ctx, m.Name); err != nil {
		return err
	}
	m.Cordoned = false
	return r.Save()
}
