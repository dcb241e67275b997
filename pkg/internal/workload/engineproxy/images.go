package engineproxy

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"devk/pkg/internal/workload/images"
)

// imageStore is the engine's images, as far as they were made or named through the socket.
type imageStore struct {
	api     *api
	ledger  *ledger
	cluster Cluster
}

func (s *imageStore) inspect(ctx context.Context, name string) (image, error) {
	found, err := ask[object](ctx, s.api, http.MethodGet, "/images/"+name+"/json", nil)
	return imageOf(found), err
}

// all has every image of the engine's, by ID. Those that are only steps of a build are among them if steps is set.
func (s *imageStore) all(ctx context.Context, steps bool) (map[string]image, error) {
	query := url.Values{}
	if steps {
		query.Set("all", "1")
	}
	listed, err := ask[[]object](ctx, s.api, http.MethodGet, "/images/json", query)
	byID := map[string]image{}
	for _, item := range listed {
		found := imageOf(item)
		// Podman may list an image once for each of its names.
		found.RepoTags = slices.Compact(slices.Sorted(slices.Values(append(found.RepoTags, byID[found.ID].RepoTags...))))
		byID[found.ID] = found
	}
	return byID, err
}

// find returns an image that the socket shows, and those of its names that a name or an ID stands for.
func (s *imageStore) find(ctx context.Context, typed string) (image, []string, error) {
	known, err := s.ledger.read()
	if err != nil {
		return image{}, nil, err
	}
	found, err := s.inspect(ctx, typed)
	if err != nil {
		return image{}, nil, err
	}
	names, shown := known.view(found)
	if name := found.nameFor(typed); name != "" {
		names, shown = []string{name}, slices.Contains(names, name)
	} else if !strings.HasPrefix(found.ID, bareID(typed)) {
		shown = false
	}
	if !shown {
		return image{}, nil, &refusal{Status: http.StatusNotFound, Message: "No such image: " + typed, Cause: "image not known"}
	}
	return found, names, nil
}

func (s *imageStore) list(c call) error {
	known, err := s.ledger.read()
	if err != nil {
		return err
	}
	return s.api.pass(c, editing(known.only))
}

// only leaves in a list of images what the socket shows.
func (e entries) only(listed []object) []object {
	return slices.DeleteFunc(listed, func(item object) bool {
		names, shown := e.view(imageOf(item))
		if len(names) > 0 {
			setField(item, "RepoTags", slices.DeleteFunc(slices.Clone(names), images.IsDigest))
			// A client shows a digest whose repository has no tag as one more image.
			setField(item, "RepoDigests", slices.DeleteFunc(imageOf(item).RepoDigests, func(digest string) bool {
				repository, _, _ := strings.Cut(digest, "@")
				return !slices.Contains(names, digest) &&
					!slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, repository+":") })
			}))
			if _, has := item["Names"]; has {
				setField(item, "Names", names)
			}
		}
		return !shown
	})
}
