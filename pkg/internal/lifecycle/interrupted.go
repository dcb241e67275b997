package lifecycle

import (
	"context"

	"devk/pkg/internal/msg"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/reason"
)

// declare records a command before it acts. A disk too full for that must not
// stand in the way, since deleting a cluster may be how the user makes room.
func (c *Cluster) declare(intent profile.Intent) {
	if c.Profile.Unfinished != profile.Deleting {
		c.Profile.Unfinished = intent
	}
	if err := c.save(); err != nil {
		c.Env.Log.Debug("could not record the intent", "error", err)
	}
}

// finishInterrupted completes a stop or delete that was cut short. The settings
// of a half-deleted cluster are kept for the new one.
func (e Env) finishInterrupted(ctx context.Context, name string) error {
	c, err := e.Open(name)
	if reason.NotFound.Is(err) {
		return nil
	} else if err != nil {
		return err
	}
	switch c.Profile.Unfinished {
	case profile.Stopping:
		return c.stop(ctx)
	case profile.Deleting:
		return e.Report.Step("delete", msg.New("Finishing the delete of {name} that was cut short", "name", name), func() error {
			if err := c.removeMachines(ctx, false); err != nil {
				return err
			}
			if err := c.Snapshots().RemoveAll(); err != nil {
				return err
			}
			c.Profile.Unfinished = ""
			c.Profile.Refound()
			return c.save()
		})
	default:
		return nil
	}
}
