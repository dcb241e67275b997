package engineproxy

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"devk/pkg/internal/sys/files"
	"devk/pkg/internal/workload/images"
)

// image is one of the engine's.
type image struct {
	ID                    string
	Parent                string
	RepoTags, RepoDigests []string
	Labels                map[string]string
	Created, Size         int64
}

// imageOf reads an entry of a list, or the description of one image. The latter has no Labels or Created that this can read.
func imageOf(o object) image {
	return image{
		ID: bareID(field[string](o, "Id")), Parent: bareID(field[string](o, "ParentId") + field[string](o, "Parent")),
		RepoTags: field[[]string](o, "RepoTags"), RepoDigests: field[[]string](o, "RepoDigests"),
		Labels: field[map[string]string](o, "Labels"), Created: field[int64](o, "Created"), Size: field[int64](o, "Size"),
	}
}

func bareID(id string) string { return strings.TrimPrefix(id, "sha256:") }

func (i image) tags() []string {
	return slices.DeleteFunc(slices.Clone(i.RepoTags), func(tag string) bool { return tag == "<none>:<none>" })
}

func (i image) names() []string { return slices.Concat(i.tags(), i.RepoDigests) }

// nameFor returns the engine's spelling of a name that was typed, or nothing if the image has no such name.
func (i image) nameFor(typed string) string {
	full, err := images.Normalize(typed)
	if err != nil {
		return ""
	}
	names := i.names()
	for _, same := range []func(name string) bool{
		func(name string) bool { spelled, _ := images.Normalize(name); return spelled == full },
		// Podman puts localhost, or a registry that it has searched, before a short name.
		func(name string) bool { return strings.HasSuffix(name, "/"+images.Familiar(full)) },
	} {
		if at := slices.IndexFunc(names, same); at >= 0 {
			return names[at]
		}
	}
	return ""
}

// entry says that a request through the socket has given an image a name, or has made one with no name.
type entry struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	// Made is true if the engine did not have the image before. Otherwise the image is the user's, and has to stay.
	Made bool `json:"made,omitempty"`
	// Borrowed is true if the image had this name before, as one does that is pulled again. The name has to stay too.
	Borrowed bool `json:"borrowed,omitempty"`
}

// entries count only as far as the engine agrees, since the user may move a name in another shell.
type entries []entry

func (e entries) made(id string) bool {
	return slices.ContainsFunc(e, func(its entry) bool { return its.ID == id && its.Made })
}

func (e entries) find(id, name string) (entry, bool) {
	at := slices.IndexFunc(e, func(its entry) bool { return its.ID == id && its.Name == name })
	if at < 0 {
		return entry{}, false
	}
	return e[at], true
}

// view returns the names under which the socket shows an image, and whether it shows the image at all.
func (e entries) view(i image) (names []string, shown bool) {
	names = slices.DeleteFunc(i.names(), func(name string) bool { _, known := e.find(i.ID, name); return !known })
	return names, len(names) > 0 || len(i.tags()) == 0 && e.made(i.ID)
}

// with adds a name, which may be empty, to an image. before has the engine's images as they were before the request.
func (e entries) with(id, name string, before map[string]image) entries {
	if _, known := e.find(id, name); known {
		return e
	}
	old, existed := before[id]
	added := entry{ID: id, Name: name, Made: !existed || e.made(id)}
	added.Borrowed = slices.Contains(old.names(), name) || !added.Made && images.IsDigest(name)
	if name == "" && !added.Made {
		return e
	}
	return append(e.without(name), added)
}

// without forgets a name. An image that was made here stays on record, so that a prune finds it.
func (e entries) without(name string) (rest entries) {
	for _, its := range e {
		if its.Name == name {
			its.Name, its.Borrowed = "", false
		}
		if (its.Name != "" || its.Made) && !slices.Contains(rest, its) {
			rest = append(rest, its)
		}
	}
	return rest
}

// ledger is the file of entries. Only the host agent writes it, and a cluster has one of those.
type ledger struct {
	path string
	mu   sync.Mutex
}

func (l *ledger) read() (entries, error) {
	all, err := files.ReadJSON[entries](l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return all, err
}

func (l *ledger) edit(change func(entries) entries) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	all, err := l.read()
	if err != nil {
		return err
	}
	return files.WriteJSON(l.path, change(all), 0o600)
}
