package etcd

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/runtime"

	"devk/pkg/driver"
	"devk/pkg/internal/sys/hostcmd"
	"devk/pkg/internal/sys/shell"
)

//go:embed history.sh
var historyScript string

// ErrOpaque says that some of what etcd holds is encrypted, or is not in Kubernetes' default format.
var ErrOpaque = errors.New("etcd's files hold objects that are encrypted, or are not in the default format")

const (
	// Kubernetes begins a Secret with one of these if it does not store it as plain protobuf.
	encryptedMark = "k8s:enc:"
	jsonMark      = `{"kind":"Secret","apiVersion":"v1"`

	// largestObject is well above the 1.5 MiB that etcd takes by default.
	largestObject = 8 << 20
)

// History hands take the protobuf of each version of each core object that is still in a member's files. It needs neither
// etcd nor the API server to run, and it also finds objects that have since been changed or deleted.
func History(ctx context.Context, runner driver.Runner, take func(kind string, protobuf []byte)) error {
	return historyOf(ctx, runner, "/var/lib/etcd/member", take)
}

func historyOf(ctx context.Context, runner driver.Runner, member string, take func(kind string, protobuf []byte)) error {
	var opaque bool
	script := shell.Vars("member", member) + historyScript
	err := hostcmd.Feed(func(out io.Writer) error { return shell.Stream(ctx, runner, script, out) }, func(packed io.Reader) error {
		files, err := gzip.NewReader(packed)
		if err == nil {
			opaque, err = scanObjects(files, take)
		}
		return err
	})
	switch {
	case err != nil:
		return fmt.Errorf("reading etcd's files: %w", err)
	case opaque:
		return ErrOpaque
	}
	return nil
}

// scanObjects looks for the marks, and need not know etcd's own formats: both files keep each value in one piece.
func scanObjects(files io.Reader, take func(kind string, protobuf []byte)) (opaque bool, err error) {
	reader := bufio.NewReaderSize(files, 2*largestObject)
	for {
		window, err := reader.Peek(2 * largestObject)
		if err != nil && !errors.Is(err, io.EOF) {
			return opaque, err
		}
		opaque = opaque || bytes.Contains(window, []byte(encryptedMark)) || bytes.Contains(window, []byte(jsonMark))
		// An object that begins in the first half of a full window ends within the window.
		searched := len(window)
		if err == nil {
			searched = largestObject
		}
		for at := 0; ; at += len(protobufMark) {
			next := bytes.Index(window[at:], []byte(protobufMark))
			if at += next; next < 0 || at >= searched {
				break
			}
			if kind, protobuf, ok := coreObject(window[at+len(protobufMark):]); ok {
				take(kind, protobuf)
			}
		}
		if err != nil {
			return opaque, nil //nolint:nilerr // The error is the end of the files.
		}
		if _, err := reader.Discard(searched); err != nil {
			return opaque, err
		}
	}
}

// coreObject reads the first two fields of a runtime.Unknown, which are the object's type and the object.
func coreObject(data []byte) (kind string, protobuf []byte, ok bool) {
	var meta runtime.TypeMeta
	encodedMeta, rest := CutField(data, 1)
	protobuf, _ = CutField(rest, 2)
	ok = protobuf != nil && meta.Unmarshal(encodedMeta) == nil && meta.APIVersion == "v1"
	return meta.Kind, protobuf, ok
}
