package hostcmd

import (
	"context"
	"errors"
	"testing"
)

func TestAWarningIsNeverTheCause(t *testing.T) {
	const warning = "W0102 07:29:29.482490 154 validation.go:79] WARNING: certificateValidityPeriod is more than the default\n"
	exited := errors.New("exit status 137")
	for _, test := range []struct {
		stderr string
		err    error
		want   string
	}{
		{warning + "error: bad value\nTo see the stack trace of this error execute with --v=5", exited, "error: bad value"},
		{warning + "its second line\nerror execution phase addon/coredns: refused", exited, "error execution phase addon/coredns: refused"},
		{warning + "  line 3: its indented line\ncp: cannot stat", exited, "cp: cannot stat"},
		{"\t[WARNING Swap]: on\nerror: [preflight] failed:\n\t[ERROR Port]: in use", exited,
			"error: [preflight] failed:\n\t[ERROR Port]: in use"},
		{"WARNING: No swap limit support\ndocker: no such image", exited, "docker: no such image"},
		{warning, exited, "exit status 137"},
		{warning, context.DeadlineExceeded, "context deadline exceeded"},
		{"waiting for etcd", context.DeadlineExceeded, "context deadline exceeded; it last said: waiting for etcd"},
	} {
		if got := (&Error{Program: "node", Stderr: test.stderr, Err: test.err}).Error(); got != "node: "+test.want {
			t.Errorf("after %q: got %q, want %q", test.stderr, got, test.want)
		}
	}
}
