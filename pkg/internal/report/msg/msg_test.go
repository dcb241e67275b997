package msg

import (
	"testing"
	"testing/fstest"
)

func TestRender(t *testing.T) {
	files := fstest.MapFS{"fr.json": {Data: []byte(`{"{a} then {b}": "{b} après {a}"}`)}}
	for locale, want := range map[string]string{"fr_FR.UTF-8": "2 après {b}", "C": "{b} then 2", "": "{b} then 2", "../fr": "{b} then 2"} {
		// A value that looks like a placeholder stays as it is.
		if got := Load(files, func(string) string { return locale }).Text("{a} then {b}", "a", "{b}", "b", "2"); got != want {
			t.Errorf("%q: got %q, want %q", locale, got, want)
		}
	}
}
