package ready

import (
	"fmt"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for value, want := range map[string]string{
		"":                       "[apiserver kubelet node_ready default_sa system_pods]",
		"false":                  "[]",
		"system_pods, apiserver": "[apiserver system_pods]",
		"all,extra":              "[apiserver apps_running default_sa kubelet node_ready system_pods]",
	} {
		if got, err := Parse([]string{value}); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%q: got %v, %v", value, got, err)
		}
	}
}

func TestLowInotifyLimitsAreNamed(t *testing.T) {
	for output, low := range map[string]bool{"128 65536": false, "64 65536": true, "1024 8192": true, "": false} {
		problem := judgeLimits(output)
		if (problem != nil) != low || low && !strings.Contains(problem.Fix().String(), "sysctl fs.inotify") {
			t.Errorf("%q: %v", output, problem)
		}
	}
}
