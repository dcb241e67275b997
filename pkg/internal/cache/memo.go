package cache

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"devk/pkg/internal/files"
)

// Set is a number of blobs, by name.
type Set map[string]Blob

// Blobs lists the set's blobs.
func (s Set) Blobs() []Blob { return slices.Collect(maps.Values(s)) }

// Names lists the set's names in order.
func (s Set) Names() []string { return slices.Sorted(maps.Keys(s)) }

// Memo returns what produce gave for this key before, as long as its blobs are
// still there. Of several processes that ask at once, one does the work.
func (c *Cache) Memo(ctx context.Context, key string, produce func() (Set, error)) (Set, error) {
	if set, ok := c.Recall(key); ok {
		return set, nil
	}
	unlock, err := c.Lock(ctx, key)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if set, ok := c.Recall(key); ok {
		return set, nil
	}
	set, err := produce()
	if err != nil {
		return nil, err
	}
	return set, files.WriteJSON(c.memoPath(key), set, 0o644)
}

// Recall is Memo without the work.
func (c *Cache) Recall(key string) (Set, bool) {
	set, err := files.ReadJSON[Set](c.memoPath(key))
	return set, err == nil && c.Has(set.Blobs()...)
}

func (c *Cache) memoPath(key string) string {
	return filepath.Join(c.Dir, "memos", fileName(key)+".json")
}
