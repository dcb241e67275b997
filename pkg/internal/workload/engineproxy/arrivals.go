package engineproxy

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"devk/pkg/internal/workload/images"
)

// arrivals handles the requests that make an image or give one a name: build, pull, load, import, tag and commit.
type arrivals struct {
	*imageStore
	blobs images.Blobs
}

// arrival is what one such request has brought about.
type arrival struct {
	before     map[string]image
	names, ids []string
	// exact is true if a name counts only for an image among ids. BuildKit also names images that it sends elsewhere.
	exact bool
	// isLoad is true if the engine says which names have arrived. What a build prints could say anything.
	isLoad bool
	failed bool
}

func (a arrivals) begin(ctx context.Context, names []string) (*arrival, error) {
	before, err := a.all(ctx, true)
	return &arrival{before: before, names: slices.DeleteFunc(names, func(name string) bool { return name == "" })}, err
}

// read takes note of an engine's messages, and reads to the end of them.
func (a *arrival) read(messages io.Reader) error {
	isID := regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString
	for decoder := json.NewDecoder(messages); ; {
		var message object
		if decoder.Decode(&message) != nil {
			_, err := io.Copy(io.Discard, messages)
			return err
		}
		a.failed = a.failed || field[string](message, "error") != "" || field[object](message, "errorDetail") != nil
		a.names = append(a.names, field[[]string](message, "Names")...)
		line := strings.TrimSpace(field[string](message, "stream"))
		if loaded, isLoad := strings.CutPrefix(line, "Loaded image: "); isLoad && a.isLoad {
			a.names = append(a.names, strings.Split(loaded, ",")...)
		}
		for _, text := range []string{
			strings.TrimPrefix(line, "Loaded image ID: "), field[string](message, "status"), field[string](message, "id"),
			field[string](field[object](message, "aux"), "ID"),
		} {
			if isID(bareID(text)) {
				a.ids = append(a.ids, bareID(text))
			}
		}
	}
}

// streamed passes the engine's progress on as it comes, and ends the answer only once the cluster has the image.
func (a arrivals) streamed(c call, names ...string) error {
	arrived, err := a.begin(c.r.Context(), names)
	if err != nil {
		return err
	}
	arrived.isLoad = c.rest == "load"
	return a.api.pass(c, func(response *http.Response) error {
		if response.StatusCode != http.StatusOK {
			return nil
		}
		messages := response.Body
		reader, writer := io.Pipe()
		response.Body, response.ContentLength = reader, -1
		response.Header.Del("Content-Length")
		go func() {
			defer messages.Close()
			if err := arrived.read(io.TeeReader(messages, writer)); err != nil {
				_ = writer.CloseWithError(err)
				return
			}
			if err := a.finish(c.r.Context(), arrived); err != nil {
				failure := object{}
				setField(failure, "error", "devk: "+err.Error())
				setField(failure, "errorDetail", map[string]string{"message": "devk: " + err.Error()})
				_ = json.NewEncoder(writer).Encode(failure)
			}
			_ = writer.Close()
		}()
		return nil
	})
}

// whole holds back an answer that comes in one piece, until the cluster has the image.
func (a arrivals) whole(c call, names ...string) error {
	arrived, err := a.begin(c.r.Context(), names)
	if err != nil {
		return err
	}
	return a.api.pass(c, func(response *http.Response) error {
		if response.StatusCode >= http.StatusMultipleChoices {
			return nil
		}
		var body bytes.Buffer
		if err := arrived.read(io.TeeReader(response.Body, &body)); err != nil {
			return fmt.Errorf("reading the engine's answer: %w", err)
		}
		replaceBody(response, body.Bytes())
		return a.finish(c.r.Context(), arrived)
	})
}

// finish records what has arrived, and then gives the cluster all that has a name.
func (a arrivals) finish(ctx context.Context, arrived *arrival) error {
	if arrived.failed {
		return nil
	}
	named, err := a.resolve(ctx, arrived)
	if err != nil {
		return err
	}
	made, err := a.made(ctx, arrived, slices.Collect(maps.Keys(named)))
	if err != nil {
		return err
	}
	if err := a.ledger.edit(func(all entries) entries {
		for _, id := range made {
			all = all.with(id, "", arrived.before)
		}
		for id, names := range named {
			for _, name := range names {
				all = all.with(id, name, arrived.before)
			}
		}
		return all
	}); err != nil {
		return err
	}
	for id, names := range named {
		if err := a.cluster.Deliver(ctx, id, names, a.blobs); err != nil {
			return fmt.Errorf("the engine has %s, but the cluster did not take it: %w", names[0], err)
		}
	}
	return nil
}

// resolve returns the names that have arrived, as the engine spells them, by the IDs of their images.
func (a arrivals) resolve(ctx context.Context, arrived *arrival) (map[string][]string, error) {
	named := map[string][]string{}
	for _, typed := range arrived.names {
		found, err := a.inspect(ctx, typed)
		if err != nil && !hasStatus(err, http.StatusNotFound) {
			return nil, err
		}
		if name := found.nameFor(typed); name != "" && (!arrived.exact || slices.Contains(arrived.ids, found.ID)) {
			named[found.ID] = append(named[found.ID], name)
		}
	}
	return named, nil
}

// made lists the images that are new, together with the steps that a build has left below them.
func (a arrivals) made(ctx context.Context, arrived *arrival, named []string) (made []string, _ error) {
	for _, id := range slices.Concat(named, arrived.ids) {
		for _, existed := arrived.before[id]; id != "" && !existed && !slices.Contains(made, id); _, existed = arrived.before[id] {
			found, err := a.inspect(ctx, "sha256:"+id)
			if hasStatus(err, http.StatusNotFound) || err == nil && found.ID != id {
				break
			} else if err != nil {
				return nil, err
			}
			made, id = append(made, id), found.Parent
		}
	}
	return made, nil
}
