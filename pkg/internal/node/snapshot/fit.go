package snapshot

import (
	"maps"
	"slices"
	"strings"

	"devk/pkg/internal/report/reason"
)

// CheckFits refuses a snapshot whose nodes, or their versions of Kubernetes, are not the cluster's.
func (i Info) CheckFits(cluster Info) error {
	saved, now := slices.Sorted(maps.Keys(i.Nodes)), slices.Sorted(maps.Keys(cluster.Nodes))
	if !slices.Equal(saved, now) {
		return reason.SnapshotMisfit.New("The snapshot {name} was saved with the nodes {saved}, and the cluster has {now}",
			"name", i.Name, "saved", strings.Join(saved, ", "), "now", strings.Join(now, ", "))
	}
	for _, node := range saved {
		if i.Nodes[node] != cluster.Nodes[node] {
			return reason.SnapshotMisfit.New("The snapshot {name} was saved with Kubernetes {saved}, and the node {node} now runs {now}",
				"name", i.Name, "saved", i.Nodes[node], "node", node, "now", cluster.Nodes[node])
		}
	}
	return nil
}
