package profile

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"devk/pkg/internal/reason"
)

// CompareVersions orders complete versions. One that does not parse is the oldest.
func CompareVersions(a, b string) int { return slices.Compare(numbers(a), numbers(b)) }

func numbers(text string) []uint {
	parsed, err := version.ParseGeneric(text)
	if err != nil {
		return []uint{0, 0}
	}
	return parsed.Components()
}

// OldestVersion is that of the cluster as a whole.
func (p *Profile) OldestVersion() string {
	return slices.MinFunc(p.Nodes, func(a, b Node) int { return CompareVersions(a.Version, b.Version) }).Version
}

// CheckUpgrade refuses to take nodes to the versions that wanted gives, unless Kubernetes supports that.
func CheckUpgrade(nodes []Node, wanted func(Node) string) error {
	oldest := (&Profile{Nodes: nodes}).OldestVersion()
	var slowestControlPlane Node
	for _, node := range nodes {
		to := wanted(node)
		pairs := []string{"name", node.Name, "from", node.Version, "to", to}
		if CompareVersions(to, node.Version) < 0 {
			return reason.Downgrade.New("The node {name} runs {from}, and cannot go back to {to}", pairs...)
		}
		if numbers(to)[1] > numbers(oldest)[1]+1 {
			return reason.Downgrade.New("Going from {from} to {to} would skip a minor version", "from", oldest, "to", to)
		}
		if node.ControlPlane && (slowestControlPlane.Name == "" || CompareVersions(to, wanted(slowestControlPlane)) < 0) {
			slowestControlPlane = node
		}
	}
	for _, node := range nodes {
		if !node.Core() && numbers(wanted(node))[1] > numbers(wanted(slowestControlPlane))[1] {
			return reason.Downgrade.New("The node {name} would be newer than the control plane {other}", "name", node.Name, "other", slowestControlPlane.Name).
				WithFix("Upgrade the control planes first.")
		}
	}
	return nil
}
