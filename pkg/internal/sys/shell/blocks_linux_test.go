package shell

import (
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"devk/pkg/internal/sys/shell/shelltest"
)

const newBlock = "# BEGIN devk\nnew\n# END devk\n"

func withBlock(t *testing.T, file, block string) string {
	t.Helper()
	var out strings.Builder
	script := Blocks() + Vars("file", file, "block", block) + `printf %s "$file" | with_block devk <(printf %s "$block")`
	if err := Stream(t.Context(), shelltest.ThisComputer{}, script, &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestABlockKeepsItsPlaceAndOthersTheirLines(t *testing.T) {
	const other = "# BEGIN Services of devk\nservice\n# END Services of devk\n"
	for file, want := range map[string]string{
		"":                                      newBlock,
		"no line break":                         "no line break\n" + newBlock,
		"a\n# BEGIN devk\nold\n# END devk\nb\n": "a\n" + newBlock + "b\n",
		"# BEGIN devk\r\nold\r\n# END devk\r\nb\r\n": newBlock + "b\r\n",
		"a\n# BEGIN devk\nprinter\n" + other:         "a\n" + newBlock + "printer\n" + other,
		"# BEGIN devk\nprinter\n" + newBlock:         newBlock + "printer\n",
		"caf\xe9 \\n %s\n":                           "caf\xe9 \\n %s\n" + newBlock,
	} {
		if got := withBlock(t, file, newBlock); got != want {
			t.Errorf("%q: got %q, want %q", file, got, want)
		}
	}
}

func TestOnlyTheLinesOfAWholeBlockAreEverRemoved(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	marked := regexp.MustCompile(`# BEGIN devk\n(\d+\n)*# END devk\n|# (BEGIN|END) devk\n`)
	for range 100 {
		var file string
		for i := range random.IntN(10) {
			own := strconv.Itoa(i)
			file += []string{"# BEGIN devk", "# END devk", own, own, own}[random.IntN(5)] + "\n"
		}
		want := marked.ReplaceAllString(file, "")
		if got := withBlock(t, withBlock(t, file, newBlock), ""); got != want {
			t.Fatalf("%q: got %q, want %q", file, got, want)
		}
	}
}
