package cache

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

func TestPulledKeepsWhatWasUsedLast(t *testing.T) {
	pulled := (&Cache{Dir: t.TempDir()}).Pulled()
	digest := func(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }
	for age, content := range []string{"aaaa", "bbbb", "cccc"} {
		if err := pulled.Keep(digest(content), content, 10, strings.NewReader(content)); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(pulled.path(digest(content)), time.Time{}, time.Unix(int64(100-age), 0)); err != nil {
			t.Fatal(err)
		}
	}
	if pulled.Keep(digest("dd"), "d", 10, strings.NewReader("other")) == nil {
		t.Error("a blob with another digest was kept")
	}
	if all := pulled.List(); len(all) != 2 || all[0].Repository != "aaaa" || all[1].Repository != "cccc" {
		t.Errorf("got %v", all)
	}
}
