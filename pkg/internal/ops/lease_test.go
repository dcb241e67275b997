package ops

import (
	"context"
	"errors"
	"testing"

	"devk/pkg/config"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state/store"
)

// startAs starts the test's cluster, under a lease if there is one.
func (w *world) startAs(lease *Lease) error {
	c := config.Cluster{KubernetesVersion: new(newVersion), InstallAddons: new(false), NetworkPolicy: new(false)}
	_, err := w.attempt(nil, func(ctx context.Context) error {
		_, err := Start(ctx, w.env, name, c, Options{Lease: lease})
		return err
	})
	return err
}

func (w *world) lease() *Lease {
	lease, err := NewLease(w.t.Context(), w.env, name)
	w.check(err)
	w.t.Cleanup(lease.Release)
	return lease
}

func (w *world) wantCluster(exists bool, when string) {
	w.t.Helper()
	if _, err := w.env.Profiles.Load(name); (err == nil) != exists || (len(w.driver.State().Machines) > 0) != exists {
		w.t.Fatalf("%s, the cluster should exist: %t; got %v and %v", when, exists, err, w.driver.State().Machines)
	}
}

func TestALeaseTakesOnlyItsOwnCluster(t *testing.T) {
	w := newWorld(t)
	late := w.lease()
	w.check(w.startAs(nil))
	if err := w.startAs(late); !errors.Is(err, ErrExists) {
		t.Errorf("a start under a lease took another command's cluster: %v", err)
	}
	w.check(late.Delete(t.Context(), w.env))
	w.wantCluster(true, "after the end of a lease that came too late")

	w.check(Delete(t.Context(), w.env, name, false))
	replaced := w.lease()
	w.check(errors.Join(w.startAs(replaced), Delete(t.Context(), w.env, name, false), w.startAs(nil), replaced.Delete(t.Context(), w.env)))
	w.wantCluster(true, "after the end of a lease whose cluster was replaced")

	w.check(Delete(t.Context(), w.env, name, false))
	own := w.lease()
	w.check(errors.Join(w.startAs(own), w.startAs(nil), own.Delete(t.Context(), w.env)))
	w.wantCluster(false, "after the end of its lease")
}

func TestOnlyAnAbandonedClusterIsSwept(t *testing.T) {
	for when, c := range map[string]struct {
		meanwhile func(*world, *Lease)
		stays     bool
	}{
		"while its lease is held": {func(*world, *Lease) {}, true},
		"after its maker ended":   {func(_ *world, lease *Lease) { lease.Release() }, false},
		"after it was kept": {func(w *world, lease *Lease) {
			w.check(lease.Keep(t.Context(), w.env))
			lease.Release()
		}, true},
		"after the user started it by name": {func(w *world, lease *Lease) {
			lease.Release()
			w.check(w.startAs(nil))
		}, true},
	} {
		w := newWorld(t)
		lease := w.lease()
		w.check(w.startAs(lease))
		c.meanwhile(w, lease)
		deleteAbandoned(t.Context(), w.env, "")
		w.wantCluster(c.stays, when)
	}
}

func TestAFailedFillTakesBackOnlyItsOwnRequest(t *testing.T) {
	for _, c := range []struct{ earlier, ready, want int }{{0, 0, 0}, {0, 1, 1}, {2, 0, 2}, {1, 2, 2}} {
		w := newWorld(t)
		pool := store.Pool{Key: "key", Size: c.earlier, Expire: CleanUpTimeout}
		if c.earlier > 0 {
			w.check(w.env.Profiles.SavePool(pool))
		}
		for range c.ready {
			w.check(w.env.Profiles.SaveSpare(store.Spare{Name: ThrowawayName(anySpare), Pool: pool.Key, Ready: true}))
		}
		pool.Size = 5
		err := FillPool(t.Context(), w.env, pool, Options{}, func() error { return context.Canceled })
		if reason.Of(err).ID != reason.Interrupted {
			t.Errorf("%+v: got %v", c, err)
		}
		now, _ := w.env.Profiles.Pool(pool.Key)
		if ready, err := readySpares(w.env, pool.Key); now.Size != c.want || len(ready) != c.ready || err != nil {
			t.Errorf("%+v: the pool has the size %d and %d spares: %v", c, now.Size, len(ready), err)
		}
	}
}
