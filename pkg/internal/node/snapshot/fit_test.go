package snapshot

import (
	"fmt"
	"strings"
	"testing"
)

func TestAMisfitNamesWhatDiffers(t *testing.T) {
	saved := Info{Name: "base", Nodes: map[string]string{"a": "v1.34.3", "b": "v1.34.3"}}
	for want, nodes := range map[string]map[string]string{
		"<nil>": {"a": "v1.34.3", "b": "v1.34.3"},
		"with Kubernetes v1.34.3, and the node b now runs v1.35.12": {"a": "v1.34.3", "b": "v1.35.12"},
		"with the nodes a, b, and the cluster has a":                {"a": "v1.34.3"},
	} {
		if got := fmt.Sprint(saved.CheckFits(Info{Nodes: nodes})); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
