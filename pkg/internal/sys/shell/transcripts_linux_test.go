package shell

import (
	"testing"

	"devk/pkg/internal/sys/shell/shelltest"
)

func TestTranscriptsGoOnAfterAFailureAndNoticeALostNode(t *testing.T) {
	got := Transcripts(t.Context(), shelltest.ThisComputer{}, []string{
		"printf 'no line break'", "echo complaint >&2; exit 3", "true", "echo half; kill -KILL $$", "echo never",
	})
	want := []struct {
		text string
		lost bool
	}{{"no line break", false}, {"complaint\n", false}, {"", false}, {"half\n", true}, {"", true}}
	for i, want := range want {
		if got[i].Text != want.text || (got[i].Err != nil) != want.lost {
			t.Errorf("script %d: got %+v, want %+v", i, got[i], want)
		}
	}
}
