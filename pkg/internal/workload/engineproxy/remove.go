package engineproxy

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"
)

// step is one line of what Docker says of a removal.
type step struct {
	Untagged string `json:",omitempty"`
	Deleted  string `json:",omitempty"`
}

// removal is the work of one request.
type removal struct {
	*imageStore
	force bool
	steps []step
	// withdrawn are the names that the cluster is yet to lose.
	withdrawn []string
	freed     map[string]int64
}

func (s *imageStore) newRemoval(force bool) *removal {
	// With force, Podman would remove the containers that use an image, and those may be the user's.
	return &removal{imageStore: s, force: force && !s.api.engine.IsPodman, steps: []step{}, freed: map[string]int64{}}
}

// delete never lets the engine go on to an image's parents, which may be the user's.
func (r *removal) delete(ctx context.Context, target image, reference string) error {
	query := url.Values{"noprune": {"1"}}
	if r.force && reference != target.ID {
		query.Set("force", "1")
	}
	steps, err := ask[[]step](ctx, r.api, http.MethodDelete, "/images/"+reference, query)
	if r.steps = append(r.steps, steps...); slices.ContainsFunc(steps, func(s step) bool { return bareID(s.Deleted) == target.ID }) {
		r.freed[target.ID] = target.Size
	}
	return err
}

// take removes names of an image, or an image that has none. What the user had before is only forgotten.
func (r *removal) take(ctx context.Context, target image, names []string) error {
	known, err := r.ledger.read()
	if err != nil {
		return err
	}
	if len(names) == 0 {
		if err := r.delete(ctx, target, target.ID); err != nil {
			return err
		}
	}
	tags := len(target.tags())
	for _, name := range names {
		// The engine deletes an image together with its last tag, and its digests too.
		if its, _ := known.find(target.ID, name); its.Borrowed || !its.Made && tags < 2 {
			r.steps = append(r.steps, step{Untagged: name})
		} else if err := r.delete(ctx, target, name); err != nil && !hasStatus(err, http.StatusNotFound) {
			return err
		} else {
			tags--
		}
		r.withdrawn = append(r.withdrawn, name)
		if err := r.ledger.edit(func(all entries) entries { return all.without(name) }); err != nil {
			return err
		}
	}
	if _, gone := r.freed[target.ID]; !gone || !known.made(target.Parent) {
		return nil
	}
	// The engine refuses a parent that has another child or a container.
	if parent, err := r.inspect(ctx, target.Parent); err == nil && len(parent.names()) == 0 {
		parent.Size = 0
		_ = r.take(ctx, parent, nil)
	}
	return nil
}

// takeAll removes the images that the socket shows and that pass a test, but for those that are in use.
func (r *removal) takeAll(ctx context.Context, passes func(image) bool) error {
	known, err := r.ledger.read()
	if err != nil {
		return err
	}
	// An image may be held by another that goes later in the same round.
	for before := -1; before < len(r.steps); {
		before = len(r.steps)
		now, err := r.ledger.read()
		if err != nil {
			return err
		}
		listed, err := r.all(ctx, false)
		if err != nil {
			return err
		}
		for _, id := range slices.Sorted(maps.Keys(listed)) {
			names, shown := now.view(listed[id])
			if !shown || !passes(listed[id]) {
				continue
			}
			err := r.take(ctx, listed[id], names)
			if err != nil && !hasStatus(err, http.StatusConflict) && !hasStatus(err, http.StatusNotFound) {
				return err
			}
		}
	}
	return r.forgetGone(ctx, known)
}

// forgetGone drops those of some earlier entries whose images the engine no longer has.
func (r *removal) forgetGone(ctx context.Context, earlier entries) error {
	listed, err := r.all(ctx, true)
	if err != nil {
		return err
	}
	return r.ledger.edit(func(all entries) entries {
		return slices.DeleteFunc(all, func(its entry) bool {
			_, exists := listed[its.ID]
			return !exists && its.Name == "" && earlier.made(its.ID)
		})
	})
}

// finish takes the names out of the cluster too, even after a failure.
func (r *removal) finish(ctx context.Context, failure error) error {
	if len(r.withdrawn) == 0 {
		return failure
	}
	if err := r.cluster.Withdraw(ctx, r.withdrawn); failure == nil {
		return err
	}
	return failure
}

func (r *removal) takeTyped(ctx context.Context, typed string) error {
	target, names, err := r.find(ctx, typed)
	if err != nil {
		return err
	}
	return r.take(ctx, target, names)
}

func (s *imageStore) remove(c call) error {
	ctx, work := c.r.Context(), s.newRemoval(c.isSet("force"))
	if !c.isLibpod() {
		if err := work.finish(ctx, work.takeTyped(ctx, c.rest)); err != nil {
			return err
		}
		return answer(c, work.steps)
	}
	var report struct {
		Deleted, Untagged, Errors []string
		ExitCode                  int
	}
	note := func(err error) {
		if missing := hasStatus(err, http.StatusNotFound); err != nil && (!missing || !c.isSet("ignore") && !c.isSet("force")) {
			report.Errors, report.ExitCode = append(report.Errors, err.Error()), map[bool]int{true: 1, false: 2}[missing]
		}
	}
	typed := []string{c.rest}
	if c.rest == "remove" {
		if typed = c.r.URL.Query()["images"]; c.isSet("all") {
			note(work.takeAll(ctx, func(image) bool { return true }))
		}
	}
	for _, name := range typed {
		note(work.takeTyped(ctx, name))
	}
	note(work.finish(ctx, nil))
	for _, done := range work.steps {
		if done.Deleted != "" {
			report.Deleted = append(report.Deleted, done.Deleted)
		} else {
			report.Untagged = append(report.Untagged, done.Untagged)
		}
	}
	return answer(c, report)
}

// pruned is an entry of what Podman says of a prune.
type pruned struct {
	ID   string `json:"Id"`
	Size int64
}

func (r *removal) pruned() (all []pruned, bytes int64) {
	all = []pruned{}
	for _, id := range slices.Sorted(maps.Keys(r.freed)) {
		all, bytes = append(all, pruned{id, r.freed[id]}), bytes+r.freed[id]
	}
	return all, bytes
}

func (s *imageStore) pruneFor(c call) (*removal, error) {
	given, err := c.filters()
	if err != nil {
		return nil, err
	}
	passes, err := given.pruneTest(c.isLibpod() && c.isSet("all"), time.Now())
	if err != nil {
		return nil, err
	}
	work := s.newRemoval(false)
	return work, work.finish(c.r.Context(), work.takeAll(c.r.Context(), passes))
}

func (s *imageStore) prune(c call) error {
	work, err := s.pruneFor(c)
	if err != nil {
		return err
	}
	all, bytes := work.pruned()
	if c.isLibpod() {
		return answer(c, all)
	}
	return answer(c, struct {
		ImagesDeleted  []step
		SpaceReclaimed int64
	}{work.steps, bytes})
}
