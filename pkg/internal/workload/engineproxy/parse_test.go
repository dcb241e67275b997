package engineproxy

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

func withPair(message []byte, number protowire.Number, key, value string) []byte {
	return withBytes(message, number, withBytes(withBytes(nil, 1, []byte(key)), 2, []byte(value)))
}

func TestNamesOfABuild(t *testing.T) {
	request := withPair(withBytes(make([]byte, grpcPrefixSize), 1, []byte("ref")), 4, "name", "a:1,b")
	request = withPair(request, 7, "name", "not-an-exporters")
	request = withBytes(request, 13, withPair(withBytes(nil, 1, []byte("moby")), 2, "name", "b,c"))
	if got := fmt.Sprint(exportedNames(request)); got != "[a:1 b c]" {
		t.Errorf("got %s", got)
	}
	random := rand.New(rand.NewPCG(7, 8))
	for range 5000 {
		cut := slices.Clone(request[:random.IntN(len(request))])
		for _, name := range exportedNames(cut) {
			if !slices.Contains([]string{"", "a:1", "b"}, name) {
				t.Fatalf("a request that was cut short names %q", name)
			}
		}
		if len(cut) > 0 {
			cut[random.IntN(len(cut))] = byte(random.IntN(256))
		}
		_, _ = exportedNames(cut), exportedIDs(cut)
	}
}

func TestWhatAPruneMeans(t *testing.T) {
	now := time.Unix(1_000_000, 0)
	all := map[string]image{
		"dangling": {Created: now.Unix()},
		"old":      {RepoTags: []string{"old:1"}, Created: now.Add(-48 * time.Hour).Unix()},
		"labelled": {RepoTags: []string{"labelled:1"}, Created: now.Unix(), Labels: map[string]string{"keep": "yes"}},
	}
	for text, want := range map[string]string{
		``: "dangling", `null`: "dangling", `{"dangling":{"false":true}}`: "dangling labelled old",
		`{"dangling":["false"],"until":["24h"]}`: "old", `{"dangling":["0"],"label":["keep=yes"]}`: "labelled",
		`{"dangling":["false"],"label!":["keep"]}`: "dangling old",
		`{"until":["soon"]}`:                       "refused", `{"size":["1"]}`: "refused", `[`: "refused",
	} {
		given, err := parseFilters(text)
		var passes func(image) bool
		if err == nil {
			passes, err = given.pruneTest(false, now)
		}
		got := []string{"refused"}
		if err == nil {
			got = slices.DeleteFunc([]string{"dangling", "labelled", "old"}, func(name string) bool { return !passes(all[name]) })
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", text, got, want)
		}
	}
}

// Whatever names are given, moved and forgotten, an image that the engine had before never counts as made here,
// and a name that it had before never counts as given here.
func TestTheUsersImagesStayTheirs(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	before := map[string]image{"theirs": {ID: "theirs", RepoTags: []string{"a"}}, "dangling": {ID: "dangling"}}
	ids, names := []string{"theirs", "dangling", "new", "newer"}, []string{"", "a", "b", "c"}
	var all entries
	for range 5000 {
		name := names[random.IntN(len(names))]
		if random.IntN(3) == 0 {
			all = all.without(name)
		} else {
			all = all.with(ids[random.IntN(len(ids))], name, before)
		}
		its, has := all.find("theirs", "a")
		if _, shown := all.view(before["dangling"]); shown || all.made("theirs") || has && !its.Borrowed || len(all) > 5 {
			t.Fatalf("the ledger is %+v", all)
		}
	}
}
