package provision

import (
	"slices"
	"sync"

	"devk/pkg/driver"
)

// Remembering returns a runner on which Apply sends no command that would find nothing to do. Each
// would cost a start 70 ms of CPU. The cluster's lock must be held for as long as the runner is used.
func Remembering(runner driver.Runner) driver.Runner { return &remembering{Runner: runner} }

type remembering struct {
	driver.Runner
	mu sync.Mutex
	// finished has the name and digest of each change that the node had after the last Apply.
	finished []string
}

func (r *remembering) has(id string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Contains(r.finished, id)
}

func (r *remembering) set(finished []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.finished = finished
}
