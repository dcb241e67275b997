package clusterfile

import (
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"devk/pkg/internal/report/reason"
)

func TestRKEReadsEverySpellingOfABoolean(t *testing.T) {
	file := func(pull, policy string) string {
		return "nodes: [{address: 10.0.0.1, user: no, role: [controlplane, etcd, worker]}]\n" +
			"services: {kube-api: {always_pull_images: " + pull + ", pod_security_policy: " + policy +
			"}}\nrestore: {restore: " + policy + "}"
	}
	on, off := convert(t, file("true", "false")), convert(t, file("false", "false"))
	if !strings.Contains(on, "AlwaysPullImages") || strings.Contains(on+off, "Not honoured") || !strings.Contains(on, "user: no") {
		t.Fatalf("got:\n%s%s", on, off)
	}
	for yes, no := range map[string]string{"True": "False", "TRUE": "FALSE", "yes": "no", "On": "Off", "Y": "N"} {
		if got := convert(t, file(yes, no)) + convert(t, file(no, no)); got != on+off {
			t.Errorf("with %s and %s:\n%s", yes, no, got)
		}
	}
}

func TestWhatAKindFileMeans(t *testing.T) {
	const movesEtcd = "kubeadmConfigPatches: ['{kind: ClusterConfiguration, etcd: {local: {dataDir: /tmp/e, imageTag: t}}}']"
	for text, want := range map[string]string{
		"networking: {dnsSearch: [a.example, B.example.]}": "dnsSearch:\n  - a.example\n  - b.example\n",
		"networking: {dnsSearch: []}":                      "dnsSearch:\n  - .\n",
		"featureGates: {GRPCContainerProbe: True}":         "# Left out: featureGates.GRPCContainerProbe",
		"featureGates: {PodSecurity: false}":               "# Not honoured: featureGates.PodSecurity",
		movesEtcd:                                          "local:\n        imageTag: t\n    kind",
	} {
		if got := convert(t, kindHead+text); !strings.Contains(got, want) {
			t.Errorf("%s: want %q in:\n%s", text, want, got)
		}
	}
}

// Whichever space of a file is a no-break one, the file means the same or the error names that line.
func TestANoBreakSpaceIsPointedAt(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for _, name := range []string{"kind.yaml", "rke.yaml", "rke.devk.yaml"} {
		clean, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		want := convert(t, string(clean))
		for tries := 0; tries < 60; {
			at := random.IntN(len(clean))
			if clean[at] != ' ' {
				continue
			}
			tries++
			text, line := string(clean[:at])+"\u00a0"+string(clean[at+1:]), 1+strings.Count(string(clean[:at]), "\n")
			if _, err := Parse("/work/in.yaml", []byte(text), Naming{Default: "shop"}, builtIn()); err == nil {
				if got := convert(t, text); got != want {
					t.Errorf("%s, line %d of %q, was misread", name, line, strings.Split(text, "\n")[line-1])
				}
			} else if !strings.Contains(err.Error(), "in.yaml:"+strconv.Itoa(line)+": This line has a no-break") {
				t.Errorf("%s, line %d: %v", name, line, err)
			}
		}
	}
}

func TestAHugeValueGivesAShortMessage(t *testing.T) {
	huge := strings.Repeat("x", 2_000_000)
	texts := []string{"cpus: HUGE", "name: HUGE", "ha: HUGE", "ports: [HUGE]", "addons: [HUGE]", "driver: HUGE", "kubeadmPatches: [HUGE]",
		"cpus: *HUGE", "? HUGE\n: 1", "nodes: [{name: HUGE}]", kindHead + "networking: {podSubnet: HUGE}"}
	for _, text := range texts {
		file, err := Parse("in.yaml", []byte("# one\n"+strings.Replace(text, "HUGE", huge, 1)), Naming{Default: "shop"}, builtIn())
		if err == nil {
			err = file.Refusal()
		}
		if err == nil {
			t.Errorf("%s was accepted", text)
		} else if said := err.Error() + reason.Of(err).Fix().String(); len(said) > 2000 {
			t.Errorf("%s: the message has %d bytes", text, len(said))
		} else if text == "cpus: HUGE" && !strings.HasPrefix(said, "in.yaml:2: --cpus=xxx") {
			t.Errorf("the line and the cause are missing: %s", said)
		}
	}
}
