package addons

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"devk/pkg/internal/kube"
)

const (
	// briefPatience is how long an object waits for its kind, its namespace or its account.
	briefPatience = 10 * time.Second
	// serverPatience is how long objects wait for the server of a webhook that the API server would do without.
	serverPatience = 2 * time.Minute
	// The API server learns of a webhook, and a node of the way to its server, a moment after the fact. Neither says when.
	configurationLag, serviceLag = 250 * time.Millisecond, 2 * time.Second
)

// errWaiting marks what keeps an object from being applied for now.
var errWaiting = errors.New("waiting")

// task is one object on its way into the cluster.
type task struct {
	kube.Object
	outline outline
	// servesWebhook is true of an object without which one of the addon's webhooks could not answer.
	servesWebhook bool
	// path is empty until the cluster has the object's kind.
	path    string
	applied time.Time
}

// rollout applies an addon's objects in an order that works. It goes over them again and again, and each time applies those
// that it can: a webhook's server before the webhook, the webhook before what it judges, and a definition before its objects.
type rollout struct {
	Installer
	addon   Addon
	locator kube.Locator
	hooks   []*webhook
	pending []*task
	// applied has the paths of the objects in the order in which they were applied.
	applied []string
	// lastNews is when an object was last applied, or last had a webhook to wait for.
	lastNews time.Time
}

// apply returns the paths of the objects, in the order in which they were applied.
func (i Installer) apply(ctx context.Context, addon Addon, objects []kube.Object) ([]string, error) {
	r := &rollout{Installer: i, addon: addon, locator: i.Client.Locator(), lastNews: time.Now()}
	for _, object := range objects {
		r.pending = append(r.pending, &task{Object: object, outline: outlineOf(object)})
	}
	r.hooks = findWebhooks(r.pending)
	// A webhook comes after all that it does not hold back, which may be what its server needs.
	slices.SortStableFunc(r.pending, func(a, b *task) int { return min(len(a.outline.Webhooks), 1) - min(len(b.outline.Webhooks), 1) })
	err := kube.RetryEvery(ctx, 100*time.Millisecond, func() error {
		for len(r.pending) > 0 {
			before := len(r.pending)
			// An object that was refused is tried again after others have been applied, since it may need one of those.
			if err := r.pass(ctx); len(r.pending) == before {
				if errors.Is(err, errWaiting) {
					return err
				}
				return backoff.Permanent(err)
			}
		}
		return nil
	})
	return r.applied, err
}

// pass applies what it can. It returns the first refusal or, if there is none, what the first object is waiting for.
func (r *rollout) pass(ctx context.Context) error {
	if err := r.claimKnown(ctx); err != nil {
		return err
	}
	var refusal, wait error
	r.pending = slices.DeleteFunc(r.pending, func(t *task) bool {
		err := r.try(ctx, t)
		switch {
		case err == nil:
			t.applied, r.lastNews, r.applied = time.Now(), time.Now(), append(r.applied, t.path)
		case errors.Is(err, errWaiting):
			wait = cmp.Or(wait, err)
		default:
			refusal = cmp.Or(refusal, err)
		}
		return err == nil
	})
	return cmp.Or(refusal, wait)
}

// claimKnown finds and records the paths of the objects whose kinds the cluster has by now. No task has a path before it is on record.
func (r *rollout) claimKnown(ctx context.Context) error {
	found, unknown := map[*task]string{}, map[string]bool{}
	var paths []string
	for _, t := range r.pending {
		kind := t.APIVersion + " " + t.Kind
		if t.path != "" || unknown[kind] {
			continue
		}
		path, err := r.locator.Find(ctx, t.Object)
		if err != nil && !kube.Unanswered(err) {
			return err
		}
		if unknown[kind] = path == ""; path != "" {
			found[t], paths = path, append(paths, path)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	if err := r.claim(ctx, r.addon, paths); err != nil {
		return err
	}
	for t, path := range found {
		t.path = path
	}
	return nil
}

func (r *rollout) try(ctx context.Context, t *task) error {
	if t.path == "" {
		return r.briefly(fmt.Errorf("the cluster has no kind %s in %s", t.Kind, t.APIVersion))
	}
	err := r.checkWebhooks(ctx, t)
	if err == nil {
		switch err = r.Client.Apply(ctx, t.path, t.JSON); {
		case kube.Unanswered(err):
			err = fmt.Errorf("%w for an answer: %w", errWaiting, err)
		case apierrors.IsNotFound(err), apierrors.IsForbidden(err) && strings.Contains(err.Error(), "error looking up service account"):
			return r.briefly(err)
		}
	}
	if errors.Is(err, errWaiting) {
		r.lastNews = time.Now()
	}
	return err
}

// briefly makes a wait of a fault that a controller, or an addon that is being installed beside this one, may be about to mend.
func (r *rollout) briefly(err error) error {
	if time.Since(r.lastNews) < briefPatience {
		return fmt.Errorf("%w: %w", errWaiting, err)
	}
	return err
}

// checkWebhooks fails while it is too early to apply the object.
func (r *rollout) checkWebhooks(ctx context.Context, t *task) error {
	for _, hook := range r.hooks {
		if hook.configuration == t {
			// A webhook that judges pods would keep its own from being made.
			if err := r.checkServers(ctx, hook, kube.PodsExist); err != nil {
				return err
			}
		} else if hook.holdsBack(t) {
			if err := r.checkInForce(ctx, hook); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *rollout) checkInForce(ctx context.Context, hook *webhook) error {
	declared := hook.configuration.applied
	switch {
	case declared.IsZero() || !hook.inForce.IsZero():
	case hook.FailurePolicy != "Ignore" || len(hook.servers) == 0 || time.Since(declared) > serverPatience:
		// The API server itself says if the webhook does not answer yet.
		hook.inForce = declared.Add(configurationLag)
	default:
		if err := r.checkServers(ctx, hook, kube.PodsReady); err != nil {
			return err
		}
		hook.inForce = time.Now().Add(serviceLag)
	}
	if hook.inForce.IsZero() || time.Now().Before(hook.inForce) {
		return fmt.Errorf("%w for the webhook %s", errWaiting, hook.Name)
	}
	return nil
}

func (r *rollout) checkServers(ctx context.Context, hook *webhook, wanted kube.Progress) (err error) {
	for _, server := range hook.servers {
		progress := kube.NoPods
		if !server.applied.IsZero() {
			if progress, err = r.Client.ProgressOf(ctx, server.path); err != nil {
				return err
			}
		}
		if progress < wanted {
			return fmt.Errorf("%w for the pods of %s, which answer for the webhook %s", errWaiting, server.Name, hook.Name)
		}
	}
	return nil
}
