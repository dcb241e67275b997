package store

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
	"devk/pkg/internal/sys/files"
)

func storeWith(t testing.TB, content string) Store {
	store := Store{Home: t.TempDir()}
	if err := files.Write(store.path("devk"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return store
}

func sample(t testing.TB, version int) string {
	data, err := os.ReadFile(fmt.Sprintf("testdata/format-%d.json", version))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEveryFormatOpensWhole(t *testing.T) {
	for version := 1; version <= state.FormatVersion; version++ {
		clean := sample(t, version)
		for _, content := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")} {
			store := storeWith(t, content)
			loaded, err := store.Load("devk")
			if err == nil {
				err = store.Save(loaded)
			}
			if err != nil {
				t.Fatal(err)
			}
			// A removal that was only planned is called off, and its node may be cordoned.
			clean := strings.ReplaceAll(clean, `"Removal": "planned"`, `"Cordoned": true`)
			var before map[string]any
			after, err := files.ReadJSON[map[string]any](store.path("devk"))
			if err != nil || json.Unmarshal([]byte(clean), &before) != nil {
				t.Fatal(err)
			}
			for key, value := range before {
				if !reflect.DeepEqual(after[key], value) {
					t.Errorf("format %d: %s was %v and is %v", version, key, value, after[key])
				}
			}
		}
	}
}

func TestUnreadableProfiles(t *testing.T) {
	for content, want := range map[string]reason.ID{
		"":                         reason.ProfileDamaged,
		"{}":                       reason.ProfileDamaged,
		sample(t, 1)[:200]:         reason.ProfileDamaged,
		strings.Repeat("[", 1<<20): reason.ProfileDamaged,
		sample(t, 1) + strings.Repeat(" ", 5<<20):     reason.ProfileDamaged,
		`{"FormatVersion": 99, "Nodes": "new shape"}`: reason.ProfileTooNew,
	} {
		if _, err := storeWith(t, content).Load("devk"); !want.Is(err) {
			t.Errorf("%.40q: got %v, want %s", content, err, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(sample(f, 1))
	store := storeWith(f, "")
	f.Fuzz(func(t *testing.T, content string) {
		if err := os.WriteFile(store.path("devk"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		loaded, err := store.Load("devk")
		if err == nil {
			_, err = loaded.Node("")
		}
		if err != nil && !reason.ProfileDamaged.Is(err) && !reason.ProfileTooNew.Is(err) {
			t.Fatal(err)
		}
	})
}

func TestAPlannedRemovalDoesNotOutliveItsCommand(t *testing.T) {
	store := storeWith(t, sample(t, 1))
	p, err := store.Load("devk")
	if err != nil {
		t.Fatal(err)
	}
	p.Nodes[0].Removal = state.Planned
	for name, write := range map[string]func() error{
		"this devk":         func() error { return store.Save(p) },
		"the first release": func() error { return files.WriteJSON(store.path("devk"), p, 0o600) },
	} {
		if err := write(); err != nil {
			t.Fatal(err)
		}
		loaded, err := store.Load("devk")
		if err != nil || loaded.Nodes[0].Leaving() || loaded.Nodes[0].Cordoned != (name == "the first release") {
			t.Errorf("saved by %s: %+v, %v", name, loaded, err)
		}
	}
}

// Snapshots keep this digest. With another, every baseline would look stale, and a reset would take as long as a start.
func TestDigestIsTheOneThatSnapshotsHave(t *testing.T) {
	p, err := storeWith(t, sample(t, 1)).Load("devk")
	if err != nil {
		t.Fatal(err)
	}
	if got := p.Digest("CA"); got != "ff30c3cc1e942506ad5a68af3f0f5c8489a763a839e67b502b43607002d9e622" {
		t.Errorf("with every setting: got %s", got)
	}
	p.Kubernetes = state.DefaultSpec().Kubernetes
	p.Kubernetes.Version = "v1.34.3"
	if got := p.Digest("CA"); got != "5bc7c1041d79c731ae0220261df49a197ae8f8d650507520697c9f580da11969" {
		t.Errorf("with the defaults: got %s", got)
	}
}
