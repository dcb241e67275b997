package profile

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"devk/pkg/internal/reason"
)

func with(t *testing.T, p *Profile, values Values) *Profile {
	t.Helper()
	changed := p.Clone()
	spec, err := changed.With(values)
	if err != nil {
		t.Fatalf("%v: %v", values, err)
	}
	changed.Spec = spec
	return changed
}

func TestListsAreReplacedOrEdited(t *testing.T) {
	saved := with(t, sized(t, nil), Values{
		"extra-config": {"apiserver.event-ttl=2h"}, "feature-gates": {"A=true,B=false"}, "insecure-registry": {"one.test:5000"},
	})
	for _, c := range []struct {
		flag   string
		values []string
		want   string
	}{
		{"extra-config", []string{"apiserver.event-ttl=2h"}, "[]"},
		{"extra-config", []string{"kubelet.max-pods=200"}, "[{--extra-config apiserver.event-ttl 2h } {--extra-config kubelet.max-pods  200}]"},
		{"extra-config", []string{"+kubelet.max-pods=200"}, "[{--extra-config kubelet.max-pods  200}]"},
		{"extra-config", []string{"+apiserver.event-ttl=3h"}, "[{--extra-config apiserver.event-ttl 2h 3h}]"},
		{"extra-config", []string{"+apiserver.runtime-config=a=true,-b"}, "[{--extra-config apiserver.runtime-config  a=true,-b}]"},
		{"extra-config", []string{"-apiserver.event-ttl"}, "[{--extra-config apiserver.event-ttl 2h }]"},
		{"extra-config", []string{"-kubelet.max-pods"}, "[]"},
		{"extra-config", []string{""}, "[{--extra-config apiserver.event-ttl 2h }]"},
		{"feature-gates", []string{"+C=true,D=true,-A"}, "[{--feature-gates A true } {--feature-gates C  true} {--feature-gates D  true}]"},
		{"feature-gates", []string{"A=true", "+C=true"}, "[{--feature-gates B false } {--feature-gates C  true}]"},
		{"insecure-registry", []string{"+two.test"}, "[{--insecure-registry one.test:5000 one.test:5000,two.test}]"},
		{"insecure-registry", []string{"-one.test:5000"}, "[{--insecure-registry one.test:5000 }]"},
	} {
		changed := with(t, saved, Values{c.flag: c.values})
		if got := fmt.Sprint(changed.ChangesFrom(saved)); got != c.want {
			t.Errorf("--%s=%q changes %s", c.flag, c.values, got)
		}
		if again := with(t, changed, Values{c.flag: c.values}).ChangesFrom(changed); len(again) > 0 {
			t.Errorf("--%s=%q changes %v the second time", c.flag, c.values, again)
		}
	}
	for _, bad := range []string{"+", "-", "+nobody.x=1", "+kubelet.max-pods", "-nobody.x"} {
		if _, err := saved.With(Values{"extra-config": {bad}}); !reason.Usage.Is(err) {
			t.Errorf("%q: %v", bad, err)
		}
	}
}

func TestEditsKeepTheValuesBelowThem(t *testing.T) {
	values := Values{"feature-gates": {"A=true"}, "extra-config": {"kubelet.v=1"}, "cpus": {"2"}}
	values.Override(Values{"feature-gates": {"+B=true"}, "extra-config": {"kubelet.v=2"}, "cpus": {"+3"}})
	if got := fmt.Sprint(values); got != "map[cpus:[+3] extra-config:[kubelet.v=2] feature-gates:[A=true +B=true]]" {
		t.Errorf("got %s", got)
	}
}

func TestEditsActAsOnAMap(t *testing.T) {
	random, p, want := rand.New(rand.NewPCG(7, 8)), sized(t, nil), map[string]bool{}
	for range 300 {
		name, on := string(rune('A'+random.IntN(5))), random.IntN(2) == 0
		edit := fmt.Sprintf("+%s=%t", name, on)
		if want[name] = on; random.IntN(2) == 0 {
			edit = "-" + name
			delete(want, name)
		}
		if p = with(t, p, Values{"feature-gates": {edit}}); !maps.Equal(p.Kubernetes.FeatureGates, want) {
			t.Fatalf("after %s: got %v, want %v", edit, p.Kubernetes.FeatureGates, want)
		}
	}
}

func TestAChangeShowsNoPassword(t *testing.T) {
	saved := sized(t, nil)
	got := fmt.Sprint(with(t, saved, Values{"binary-mirror": {"https://me:sesame@mirror.test"}}).ChangesFrom(saved))
	if strings.Contains(got, "sesame") || !strings.Contains(got, "mirror.test") {
		t.Errorf("got %s", got)
	}
}
