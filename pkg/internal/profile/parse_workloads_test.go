package profile

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestParseMount(t *testing.T) {
	dir := filepath.Join(t.TempDir(), `a:b, "c"`)
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	if mount, err := ParseMount(dir + ":/var/my app/:ro"); err != nil || mount.Host != dir || mount.Node != "/var/my app" || !mount.ReadOnly {
		t.Errorf("got %+v, %v", mount, err)
	}
	for _, bad := range []string{dir, dir + ":src", ":/src", dir + ":/", dir + ":/var", dir + ":/src/../etc", dir + "/missing:/src"} {
		if mount, err := ParseMount(bad); err == nil {
			t.Errorf("%q gave %+v", bad, mount)
		}
	}
}

// A registry's name becomes a folder on the node and a string in TOML.
func TestRegistriesStayPlain(t *testing.T) {
	random, accepted := rand.New(rand.NewPCG(7, 8)), 0
	parts := []string{"a", "reg.test", ".", "..", "/", ":5000", "https://", "u:p@", `"`, " ", "\n", "*", "10.0.0.0/8", "[::1]"}
	for range 3000 {
		var text string
		for range 1 + random.IntN(3) {
			text += parts[random.IntN(len(parts))]
		}
		if host, err := parseInsecureRegistry(text); err == nil {
			if accepted++; strings.ContainsAny(host, "/\" \n*@") || strings.HasPrefix(host, ".") {
				t.Fatalf("%q gave %q", text, host)
			}
		}
		if mirror, err := parseRegistryMirror(text); err == nil && (strings.ContainsAny(mirror, "\" \n") || strings.Contains(mirror, "//u:p@")) {
			t.Fatalf("%q gave %q", text, mirror)
		}
	}
	if accepted == 0 {
		t.Error("no registry was accepted")
	}
}

func TestAddonsLeaveTheSavedSpecAlone(t *testing.T) {
	saved := DefaultSpec()
	draft, err := saved.With(Values{"install-addons": {"false"}, "addons": {"ingress,storage"}})
	if err != nil || len(draft.Addons) != 3 || !draft.Addons["network-policy"] || !draft.Addons["storage"] || saved.Addons["ingress"] || !saved.Addons["load-balancer"] {
		t.Errorf("got %v from %v, %v", draft.Addons, saved.Addons, err)
	}
}
