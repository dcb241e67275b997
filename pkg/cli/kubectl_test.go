package cli

import (
	"strings"
	"testing"
)

func TestWithContext(t *testing.T) {
	for args, want := range map[string]string{
		"get pods":                    "get pods --context=p",
		"exec pod -- sh --context x":  "exec pod --context=p -- sh --context x",
		"get pods --context=other":    "get pods --context=other",
		"--kubeconfig other get pods": "--kubeconfig other get pods",
		"":                            "",
	} {
		if got := strings.Join(withContext(strings.Fields(args), "p"), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
