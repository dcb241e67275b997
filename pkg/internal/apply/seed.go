package apply

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/node/etcd"
	"devk/pkg/internal/node/seed"
)

// seedFile names the seed in its record of the cache. A seed only saves time, so no failure of one is the start's.
const seedFile = "built-in-roles"

func (r *Run) seedKey() (key string, fits bool) {
	k := r.Profile.Kubernetes
	return "Roles of Kubernetes " + k.Version + " " + k.ImageRepository, seed.Fits(k, r.Profile.Nodes)
}

// plantSeed gives a new cluster's etcd the roles that an earlier one of its version had.
func (r *Run) plantSeed(ctx context.Context) {
	store := r.Env.Cache("")
	key, fits := r.seedKey()
	saved, found := store.Recall(key)
	if !fits || !found {
		return
	}
	err := r.Env.Report.Span("seed", func() error {
		var items []etcd.Item
		err := store.Read(saved[seedFile], func(in io.Reader) error { return json.NewDecoder(in).Decode(&items) })
		if err == nil {
			items, err = seed.Renew(items, time.Now())
		}
		if err == nil {
			err = r.etcd().Plant(ctx, items, seed.FirstKeys, r.host.Stretch(15*time.Second))
		}
		return err
	})
	r.Env.Log.Debug("offered etcd the seed", "error", err)
}

// keepSeed saves the roles of a new cluster, if the cache has none of its version.
func (r *Run) keepSeed(ctx context.Context, items []etcd.Item) {
	store := r.Env.Cache("")
	key, fits := r.seedKey()
	if !fits {
		return
	}
	_, err := store.Memo(ctx, key, func() (cache.Set, error) {
		roles := seed.Gather(items)
		if len(roles) == 0 {
			return nil, errors.New("the cluster has no built-in role")
		}
		blob, err := store.Put(func(out io.Writer) error { return json.NewEncoder(out).Encode(roles) })
		return cache.Set{seedFile: blob}, err
	})
	r.Env.Log.Debug("kept the seed", "error", err)
}
