package cache

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestAPruneAndOtherCommandsTakeTurns(t *testing.T) {
	store := &Cache{Dir: t.TempDir()}
	take := func(hold func(context.Context) (func(), error)) func() {
		t.Helper()
		release, err := hold(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return release
	}
	wantWait := func(who string, hold func(context.Context) (func(), error)) {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		if _, err := hold(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s did not wait: %v", who, err)
		}
	}
	first, second := take(store.Hold), take(store.Hold)
	first()
	wantWait("a prune", store.HoldAlone)
	second()
	pruned := take(store.HoldAlone)
	wantWait("a start", store.Hold)
	pruned()
	take(store.Hold)()
}
