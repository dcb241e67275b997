package reason

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func TestEachFixInAListNamesTheCluster(t *testing.T) {
	both := Together(NotRunning.New("one").WithFix("Run: devk start"), Leftovers.New("two").Because(io.EOF).WithFix("Run: devk delete"))
	text := Of(both).ForProfile("shop").Error()
	if !strings.Contains(text, "one\n  Run: devk start -p shop\ntwo: EOF\n  Run: devk delete -p shop") || !errors.Is(both, io.EOF) {
		t.Errorf("got %s", text)
	}
}
