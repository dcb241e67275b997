package engineproxy

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const ownerLabel = "devk.docker-env"

// labelled keeps requests to the containers, volumes and networks that were made through the socket. A label marks those.
type labelled struct {
	api   *api
	owner string
}

func (l labelled) route(c call) error {
	name, action, _ := strings.Cut(c.rest, "/")
	switch posts := c.r.Method == http.MethodPost; {
	case posts && c.rest == "create":
		return l.create(c)
	case posts && c.rest == "prune":
		return l.narrowed(c)
	case c.reads() && (c.rest == "" || c.rest == "json" && (c.isLibpod() || c.kind == "containers")):
		return l.list(c)
	// A container may join the cluster's network or use a volume of the user's, and tools look at those first.
	case c.reads() && c.kind != "containers":
		return l.api.pass(c, nil)
	case posts && c.kind == "networks" && (action == "connect" || action == "disconnect"):
		return l.attach(c)
	// Docker would take all of a longer path for the name.
	case c.r.Method == http.MethodDelete && action != "":
		return unsupported(c)
	}
	if err := l.check(c.r.Context(), c.kind, name); err != nil {
		return err
	}
	return l.api.pass(c, nil)
}

func (l labelled) owns(item object) bool {
	return field[map[string]string](item, "Labels")[ownerLabel] == l.owner
}

func (l labelled) own(items []object) []object {
	return slices.DeleteFunc(items, func(item object) bool { return !l.owns(item) })
}

// check fails as for something that does not exist, unless that has the label.
func (l labelled) check(ctx context.Context, kind, name string) error {
	path := "/" + kind + "/" + name
	if kind == "containers" {
		path += "/json"
	}
	found, err := ask[object](ctx, l.api, http.MethodGet, path, nil)
	if err != nil || l.owns(found) || l.owns(field[object](found, "Config")) {
		return err
	}
	// Podman's client knows such a failure by its cause.
	one := strings.TrimSuffix(kind, "s")
	return &refusal{Status: http.StatusNotFound, Message: "No such " + one + ": " + name, Cause: "no such " + one}
}

// readBody leaves the request with no body, until sendWith gives it one.
func readBody(c call) (body object, _ error) {
	if err := json.NewDecoder(c.r.Body).Decode(&body); err != nil || body == nil {
		return nil, refuse(http.StatusBadRequest, "the request has no JSON object")
	}
	return body, nil
}

func (l labelled) sendWith(c call, body object) error {
	data, err := json.Marshal(body)
	if err != nil {
		return fmt.Errorf("encoding a request: %w", err)
	}
	c.r.Body, c.r.ContentLength, c.r.TransferEncoding = io.NopCloser(bytes.NewReader(data)), int64(len(data)), nil
	return l.api.pass(c, nil)
}

func (l labelled) create(c call) error {
	body, err := readBody(c)
	if err != nil {
		return err
	}
	labels := field[map[string]string](body, "Labels")
	if labels == nil {
		labels = map[string]string{}
	}
	labels[ownerLabel] = l.owner
	setField(body, "Labels", labels)
	return l.sendWith(c, body)
}

func (l labelled) attach(c call) error {
	body, err := readBody(c)
	if err == nil {
		err = l.check(c.r.Context(), "containers", field[string](body, "Container"))
	}
	if err != nil {
		return err
	}
	return l.sendWith(c, body)
}

// list picks volumes out by itself, since older Podman lists those that pass any one filter.
func (l labelled) list(c call) error {
	switch {
	case c.kind != "volumes":
		return l.narrowed(c)
	case c.isLibpod():
		return l.api.pass(c, editing(l.own))
	default:
		return l.api.pass(c, editing(func(list object) object {
			setField(list, "Volumes", l.own(field[[]object](list, "Volumes")))
			return list
		}))
	}
}

// narrowed passes a request on with the label as one more filter.
func (l labelled) narrowed(c call) error {
	query, err := l.narrow(c.kind, c.r.URL.Query())
	if err != nil {
		return err
	}
	c.r.URL.RawQuery = query.Encode()
	return l.api.pass(c, nil)
}

func (l labelled) narrow(kind string, query url.Values) (url.Values, error) {
	given, err := parseFilters(query.Get("filters"))
	if err != nil {
		return nil, err
	}
	if kind == "volumes" && l.api.engine.IsPodman {
		// Podman prunes named volumes anyway.
		if delete(given, "all"); len(given) > 0 {
			return nil, refuse(http.StatusBadRequest,
				"devk prunes Podman's volumes only with no filter, which could add volumes of your own")
		}
	}
	given.add("label", ownerLabel+"="+l.owner)
	query.Set("filters", given.String())
	return query, nil
}
