package addons

import (
	"errors"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/report/reason"
)

func TestEveryAddonRendersWithItsImages(t *testing.T) {
	facts := Facts{Node: "123", NodeIP: netip.MustParseAddr("192.168.49.2"), RegistryPort: 5000}
	for _, addon := range All() {
		images := []string{"first.test/image:1", "second.test/image:1", "third.test/image:1"}[:len(addon.Images)]
		objects, err := addon.ownObjects(facts, images)
		edits, unread := render(addon.edits, facts, images)
		err = errors.Join(err, unread, yaml.UnmarshalStrict(edits, new([]edit)))
		text := string(edits)
		for _, object := range objects {
			text += string(object.JSON)
		}
		if err != nil ||
			addon.manifests != nil && slices.ContainsFunc(images, func(image string) bool { return !strings.Contains(text, image) }) {
			t.Errorf("%s: %v\n%s", addon.Name, err, text)
		}
	}
}

func TestFlannelKnowsEachPodRange(t *testing.T) {
	flannel, _ := Find(Flannel)
	dual := netip.MustParsePrefix("fd00:10::/56")
	for want, second := range map[string]netip.Prefix{
		`{"Network": "10.244.0.0/16", "Backend": {"Type": "vxlan"}}`:                                                    {},
		`{"Network": "10.244.0.0/16", "EnableIPv6": true, "IPv6Network": "fd00:10::/56", "Backend": {"Type": "vxlan"}}`: dual,
	} {
		objects, err := flannel.ownObjects(Facts{PodCIDR: netip.MustParsePrefix("10.244.0.0/16"), PodCIDRv6: second}, []string{"image"})
		if err != nil ||
			!slices.ContainsFunc(objects, func(o kube.Object) bool { return strings.Contains(string(o.JSON), strconv.Quote(want)) }) {
			t.Errorf("no object has %s: %v", want, err)
		}
	}
}

func TestFind(t *testing.T) {
	if addon, err := Find("Storage-Provisioner"); err != nil || addon.Name != Storage {
		t.Errorf("minikube's name: %v", err)
	}
	if addon, err := Find("./mine"); err != nil || !addon.IsFolder() {
		t.Errorf("a folder: %v", err)
	}
	if _, err := Find("rgistry"); !reason.AddonUnknown.Is(err) || !strings.HasSuffix(reason.Of(err).Fix().String(), "mean: registry") {
		t.Errorf("a slip: %v", err)
	}
}

const manifest = "\ufeff# A comment\r\n---\r\n{apiVersion: v1, kind: Pod, metadata: {name: a}}\r\n---\r\n---\r\n" +
	"apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Namespace, metadata: {name: b}}\n"

func TestFolder(t *testing.T) {
	for text, want := range map[string]string{
		manifest: "b a ", "": "", "kind: Pod": "", "- 1": "", "{apiVersion: v1, kind: A, kind: B, metadata: {name: a}}": "",
	} {
		folder := t.TempDir()
		if err := os.WriteFile(filepath.Join(folder, "x.yaml"), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		objects, err := readFolder(folder)
		got := ""
		for _, object := range objects {
			got += object.Name + " "
		}
		if got != want || reason.Usage.Is(err) != (want == "") {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestParsedObjectsAreComplete(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		text := []byte(manifest)
		text[random.IntN(len(text))] = " \n:-{}[]&*x"[random.IntN(11)]
		objects, _ := parse(text)
		for _, object := range objects {
			if object.Name == "" || object.Kind == "" || object.APIVersion == "" {
				t.Fatalf("%q gave %+v", text, object)
			}
		}
	}
}

func TestEditsOfPublishedObjects(t *testing.T) {
	for change, want := range map[string]string{
		`{kind: Pod, name: a, drop: true}`:                                            "b",
		`{kind: Pod, name: a, patch: [{op: add, path: /spec, value: {nodeName: x}}]}`: `"spec":{"nodeName":"x"}`,
		`{kind: Pod, name: a, patch: [{op: test, path: /kind, value: Node}]}`:         "test failed",
		`{kind: Pod, name: b, drop: true}`:                                            "lack it",
	} {
		var parsed edit
		objects, err := parse([]byte(manifest))
		if err := errors.Join(err, yaml.UnmarshalStrict([]byte(change), &parsed)); err != nil {
			t.Fatal(err)
		}
		objects, err = parsed.apply(objects)
		if err == nil && objects[0].Name != want && !strings.Contains(string(objects[0].JSON), want) ||
			err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %s, %v", change, objects, err)
		}
	}
}

func TestEachAddonHasItsOwnDigest(t *testing.T) {
	seen := map[string]string{}
	for _, addon := range All() {
		digest, err := addon.Digest()
		if err != nil || seen[digest] != "" && len(addon.manifests)+len(addon.published.Files) > 0 {
			t.Errorf("%s has the digest of %s: %v", addon.Name, seen[digest], err)
		}
		seen[digest] = addon.Name
	}
}
