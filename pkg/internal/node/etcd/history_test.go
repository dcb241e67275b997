package etcd

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
)

func stored(t *testing.T, apiVersion, content string) []byte {
	t.Helper()
	data, err := (&runtime.Unknown{TypeMeta: runtime.TypeMeta{APIVersion: apiVersion, Kind: "Secret"}, Raw: []byte(content)}).Marshal()
	if err != nil {
		t.Fatal(err)
	}
	return append([]byte(protobufMark), data...)
}

func TestEveryStoredObjectIsFoundOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var files []byte
	var want []string
	add := func() {
		want = append(want, strconv.Itoa(len(want))+string(make([]byte, random.IntN(300))))
		files = append(files, stored(t, "v1", want[len(want)-1])...)
	}
	for window := 1; window <= 3; window++ {
		for range 100 {
			// Among the objects are those of other groups, and marks with nothing sound behind them.
			other := stored(t, "apps/v1", "other")
			files = append(append(append(files, other...), other[:4+random.IntN(6)]...), make([]byte, 20)...)
			add()
		}
		// One lies across the edge of each window.
		files = append(files, make([]byte, window*largestObject-len(files)-window*2)...)
		add()
	}
	var got []string
	opaque, err := scanObjects(bytes.NewReader(files), func(_ string, protobuf []byte) { got = append(got, string(protobuf)) })
	if opaque || err != nil || !slices.Equal(got, want) {
		t.Errorf("found %d of %d objects; opaque %v, error %v", len(got), len(want), opaque, err)
	}
}

func TestObjectsThatCannotBeReadAreNoticed(t *testing.T) {
	for _, object := range []string{"k8s:enc:aescbc:v1:key1:", `{"kind":"Secret","apiVersion":"v1","metadata":{}}`} {
		if opaque, err := scanObjects(bytes.NewReader([]byte("\x00\x01"+object)), nil); !opaque || err != nil {
			t.Errorf("%s: opaque %v, error %v", object, opaque, err)
		}
	}
}
