package ops

import (
	"context"
	"sync"

	"devk/pkg/internal/live"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
)

// Summary is one profile in a list.
type Summary struct {
	Name string
	// Status is OK, the state of whatever is not running, or empty if it was not asked for.
	Status string
	// Config is nil for a profile that cannot be read, and Problem then says why.
	Config  *state.Profile
	Problem *reason.Error
}

// List describes every profile, asking all clusters for their status at once if withStatus is set.
func List(ctx context.Context, env live.Env, withStatus bool) ([]Summary, error) {
	names, err := env.Profiles.Names()
	summaries := make([]Summary, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		cluster, err := env.Open(name)
		if err != nil {
			summaries[i] = Summary{Name: name, Status: "Invalid", Problem: reason.Of(err)}
			continue
		}
		summaries[i] = Summary{Name: name, Config: cluster.Profile}
		if withStatus {
			group.Go(func() {
				statuses, _ := Statuses(ctx, cluster, cluster.Profile.Nodes)
				summaries[i].Status = summarize(statuses)
			})
		}
	}
	group.Wait()
	return summaries, err
}

// summarize is Degraded for a cluster whose nodes differ.
func summarize(statuses []Status) string {
	for _, status := range statuses {
		if status.summary() != statuses[0].summary() {
			return "Degraded"
		}
	}
	return statuses[0].summary()
}

func (s Status) summary() string {
	for _, state := range []string{s.Host, s.APIServer, s.Kubelet} {
		if state != Running && state != Irrelevant {
			return state
		}
	}
	return "OK"
}
