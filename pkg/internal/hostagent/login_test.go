package hostagent

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestLoginItems(t *testing.T) {
	for system, want := range map[string]string{
		"linux": `Environment= "DEVK_HOME=/a \"b\" 5%% <c>"`, "windows": `start "devk" /min "/my bin/devk" "resume"`, "darwin": "RunAtLoad",
	} {
		home := t.TempDir()
		item := LoginItem{
			System: system, Home: home, Config: filepath.Join(home, "config"), Name: "devk-1",
			Args: []string{"/my bin/devk", "resume"}, Env: []string{`DEVK_HOME=/a "b" 5% <c>`},
		}
		for range 2 {
			if err := item.Install(); err != nil {
				t.Fatal(err)
			}
		}
		content, _ := os.ReadFile(item.Path())
		if !strings.Contains(string(content), want) {
			t.Errorf("%s has:\n%s", system, content)
		}
		var list struct {
			Values []string `xml:"dict>dict>string"`
		}
		if system == "darwin" && (xml.Unmarshal(content, &list) != nil || !slices.Equal(list.Values, []string{`/a "b" 5% <c>`})) {
			t.Errorf("the property list has the values %q", list.Values)
		}
		if _, err := os.Stat(item.link()); (err == nil) != (system == "linux") {
			t.Errorf("%s: the link of systemd: %v", system, err)
		}
		if err := item.Remove(); err != nil {
			t.Fatal(err)
		}
		for _, path := range []string{item.Path(), item.link()} {
			if _, err := os.Lstat(path); err == nil {
				t.Errorf("%s is left", path)
			}
		}
	}
}
