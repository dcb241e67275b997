package lifecycle

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/msg"
	"devk/pkg/internal/reason"
)

// consent is what data the user has agreed to lose in one command, beyond what that command names.
type consent struct {
	// all is set by --delete-data.
	all    bool
	agreed []string
	// final is set once there will be no other chance to ask.
	final bool

	mu sync.Mutex
	// refused is the data for whose sake an addon was left as it is.
	refused []string
}

func (c *consent) missing(losses []string) []string {
	return slices.DeleteFunc(slices.Clone(losses), func(loss string) bool { return c.all || slices.Contains(c.agreed, loss) })
}

func refusal(losses []string) error {
	if len(losses) == 0 {
		return nil
	}
	return reason.NeedsConsent.New("Going on would delete data").Because(errors.New(strings.Join(losses, "\n")))
}

// obtain asks for consent to the losses if it can, and fails without it.
func (c *consent) obtain(ctx context.Context, e Env, losses []string) error {
	missing := c.missing(losses)
	if len(missing) > 0 && e.Confirm == nil {
		return refusal(missing)
	}
	for _, loss := range losses {
		if !slices.Contains(c.agreed, loss) {
			e.Report.Info("This deletes {data}", "data", loss)
		}
	}
	if len(missing) > 0 && !e.Confirm(ctx, msg.New("Delete this data?")) {
		return refusal(missing)
	}
	c.agreed = append(c.agreed, losses...)
	return nil
}

// allow is the last check before an addon's objects go. It asks nothing, since other work is under way.
func (c *consent) allow(held []kube.Identity) error {
	missing := c.missing(named(held))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refused = append(c.refused, missing...)
	return refusal(missing)
}

func named(objects []kube.Identity) (names []string) {
	for _, object := range objects {
		names = append(names, object.String())
	}
	return names
}
