package reason

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"testing"
)

func TestEveryReasonIsExplainedOnce(t *testing.T) {
	seen := map[ID]bool{}
	for _, info := range All() {
		if seen[info.ID] || info.Meaning == "" || info.Fix == "" {
			t.Errorf("%+v is listed twice or incomplete", info)
		}
		seen[info.ID] = true
	}
}

func TestOf(t *testing.T) {
	for want, err := range map[ID]error{
		Internal:    errors.New("odd"),
		Usage:       Download.Wrap(fmt.Errorf("inside: %w", Usage.New("first")), "second"),
		DiskFull:    Download.Wrap(syscall.ENOSPC, "writing"),
		Interrupted: Bootstrap.Wrap(context.Canceled, "running"),
	} {
		if got := Of(err).ID; got != want {
			t.Errorf("%v: got %s, want %s", err, got, want)
		}
	}
}
