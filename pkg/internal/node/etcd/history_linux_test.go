package etcd

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"devk/pkg/internal/sys/shell/shelltest"
)

func TestOnlyTheZerosAtTheEndOfAFileAreSkipped(t *testing.T) {
	const mebibyte = 1 << 20
	zeros := func(count int) []byte { return make([]byte, count) }
	object := func(content string) []byte { return stored(t, "v1", content) }
	member := t.TempDir()
	for name, content := range map[string][]byte{
		"snap/db":   object("in a short file"),
		"wal/0.wal": slices.Concat(zeros(mebibyte-20), object("across a cut"), zeros(9*mebibyte)),
		"wal/1.wal": slices.Concat(zeros(3*mebibyte), object("after a gap"), zeros(9*mebibyte)),
		"wal/2.wal": slices.Concat(zeros(5*mebibyte), object("at the very end")),
		"wal/3.wal": zeros(3 * mebibyte),
	} {
		path := filepath.Join(member, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	var got []string
	err := historyOf(t.Context(), shelltest.ThisComputer{}, member, func(_ string, protobuf []byte) { got = append(got, string(protobuf)) })
	if want := []string{"in a short file", "across a cut", "after a gap", "at the very end"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
