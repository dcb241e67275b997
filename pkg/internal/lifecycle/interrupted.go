package lifecycle

import (
	"context"

	"devk/pkg/internal/profile"
	"devk/pkg/internal/reason"
)

// declared runs a stop or a delete with that on record, in case it is killed. One that fails is over.
func (c *Cluster) declared(ctx context.Context, intent profile.Intent, work func() error) error {
	p := c.Profile
	earlier, address := p.Unfinished, p.APIAddress
	p.Unfinished, p.APIAddress = intent, ""
	// A disk too full for the record must not stand in the way, since deleting a cluster may be how the user makes room.
	if err := c.save(); err != nil {
		c.Env.Log.Debug("could not record the intent", "error", err)
	}
	err := work()
	if err != nil && ctx.Err() == nil {
		p.Unfinished, p.APIAddress = earlier, address
		c.Env.Log.Debug("took back the intent", "error", c.save())
	}
	return err
}

// afterInterruption deals with a stop or a delete that was killed. Its machines may be half way
// down, so a start shuts them down and boots what is left. It removes nothing, and no other command stops anything.
func (e Env) afterInterruption(ctx context.Context, name string, request StartRequest) error {
	c, err := e.Open(name)
	switch {
	case reason.NotFound.Is(err):
		return nil
	case err != nil || c.Profile.Unfinished == "":
		return err
	case request.KeepSettings && c.Profile.Unfinished == profile.Deleting:
		return reason.NotRunning.New("A delete of {name} was cut short", "name", name).
			WithFix("Finish it with: devk delete -p {name}. Or keep what is left with: devk start -p {name}", "name", name)
	case request.KeepSettings:
		return nil
	}
	if err := c.locate(ctx); err != nil {
		return err
	}
	return c.stop(ctx)
}
