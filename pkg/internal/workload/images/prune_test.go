package images

import (
	"context"
	"io"
	"strings"
	"testing"

	"devk/pkg/driver"
)

// talkingNode answers every command with the same text.
type talkingNode string

func (talkingNode) Close() error { return nil }

func (n talkingNode) Run(_ context.Context, command driver.Command) error {
	_, err := io.WriteString(command.Stdout, string(n))
	return err
}

const crowdedNode = talkingNode(`{"images": [
	{"id": "sha256:current", "repoTags": ["a.test/app:dev"]},
	{"id": "sha256:old"},
	{"id": "sha256:replaced", "repoDigests": ["a.test/app@sha256:1"]},
	{"id": "sha256:asked", "repoDigests": ["a.test/app@sha256:2"]},
	{"id": "sha256:pulled", "repoDigests": ["a.test/other@sha256:3"]},
	{"id": "sha256:running"}, {"id": "sha256:saved"}, {"id": "sha256:just-tagged"}, {"id": "sha256:sandbox", "pinned": true}]}
{"containers": [{"imageRef": "sha256:running"}]}
REF TYPE DIGEST SIZE
a.test/app:dev t sha256:m0 1
sha256:current t sha256:m0 1
sha256:old t sha256:m1 1
sha256:replaced t sha256:m2 1
a.test/app@sha256:1 t sha256:m2 1
sha256:asked t sha256:m3 1
a.test/app@sha256:2 t sha256:m3 1
sha256:pulled t sha256:m4 1
a.test/other@sha256:3 t sha256:m4 1
sha256:running t sha256:m5 1
sha256:saved t sha256:m6 1
devk.invalid/SNAPSHOT/base/a.test/app:dev t sha256:m6 1
sha256:just-tagged t sha256:m7 1
a.test/new:1 t sha256:m7 1
sha256:sandbox t sha256:m8 1
`)

func TestOnlyWhatNothingNeedsIsFreed(t *testing.T) {
	found, err := takeInventory(t.Context(), crowdedNode)
	if err != nil {
		t.Fatal(err)
	}
	for thorough, want := range map[bool]string{false: "old replaced", true: "old replaced pulled"} {
		var got []string
		for _, image := range found.unneeded(imagesInUse(found), []string{"a.test/app@sha256:2"}, thorough) {
			got = append(got, strings.TrimPrefix(image.ID, "sha256:"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("thorough is %t: got %v, want %s", thorough, got, want)
		}
	}
	if _, err := takeInventory(t.Context(), talkingNode(`{"images": []}`+"\nan answer that is no list of containers")); err == nil {
		t.Error("an answer that cannot be read was taken to mean that no pod runs")
	}
}

func TestALoadLooksForOldBuildsUnlessEveryImageHasATag(t *testing.T) {
	const tagged = "REF TYPE DIGEST SIZE\na.test/app:dev t sha256:m0 1\nsha256:current t sha256:m0 1\n"
	for text, want := range map[string]bool{
		tagged: false, tagged + "sha256:old t sha256:m1 1\n": true, tagged + "a.test/app@sha256:1 t sha256:m1 1\n": true, "": true,
	} {
		var table strings.Builder
		table.WriteString(text)
		if got := mayHaveOldBuilds(&table); got != want {
			t.Errorf("got %t for %q", got, text)
		}
	}
}
