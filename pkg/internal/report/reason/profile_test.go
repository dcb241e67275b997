package reason

import (
	"testing"

	"devk/pkg/internal/report/msg"
)

func TestAdviceNamesTheProfile(t *testing.T) {
	for advice, want := range map[msg.Template]string{
		"Start it with: devk start":                     "Start it with: devk start -p shop",
		"Then run devk stop and devk start.":            "Then run devk stop -p shop and devk start -p shop.",
		"Run: devk kubectl -- get nodes":                "Run: devk kubectl -p shop -- get nodes",
		"Run devk start --host-images, or: {command}":   "Run devk start -p shop --host-images, or: devk image load -p shop app:1",
		"Give it up with: devk delete --force -p other": "Give it up with: devk delete --force -p other",
		"Run: devk delete --all --purge":                "Run: devk delete --all --purge",
		"devk starts over. See: devk start --help":      "devk starts over. See: devk start --help",
		"Run: devk pool drain":                          "Run: devk pool drain",
	} {
		if got := Usage.New("failed").WithFix(advice, "command", "devk image load app:1").ForProfile("shop").Fix().String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := Leftovers.New("failed").ForProfile("shop").Fix().String(); got != "Remove it with: devk delete -p shop" {
		t.Errorf("a reason's own advice: got %q", got)
	}
}
