//go:build integration && slow

package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestResetOfALargeCluster(t *testing.T) {
	u := newUser(t)
	u.devk("start", "--driver=docker")
	u.loadToolbox()
	for _, kinds := range []int{20, 200, 200} {
		const objectsOfAKind = 25
		var definitions, objects strings.Builder
		for kind := range kinds {
			fmt.Fprintf(&definitions, `---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.g%[1]d.example.com},
  spec: {group: g%[1]d.example.com, scope: Namespaced, names: {kind: Thing, plural: things},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}
`, kind)
			for object := range objectsOfAKind {
				fmt.Fprintf(&objects, "---\n{apiVersion: g%d.example.com/v1, kind: Thing, metadata: {name: thing-%d}}\n", kind, object)
			}
		}
		u.typing(definitions.String()).kubectl("create", "--validate=false", "--filename=-")
		u.eventually("", "devk", "kubectl", "--", "get", "--raw", fmt.Sprintf("/apis/g%d.example.com/v1/things", kinds-1))
		u.typing(objects.String()).kubectl("create", "--validate=false", "--filename=-")

		began := time.Now()
		u.devk("reset")
		t.Logf("a reset of %d kinds and %d objects took %s", kinds, kinds*objectsOfAKind, time.Since(began).Round(100*time.Millisecond))
		wantEqual(t, "definitions", u.kubectl("get", "customresourcedefinitions", "-o=name"), "")
		u.deployWeb()
		wantEqual(t, "controller managers that have exited",
			u.devk("ssh", "crictl ps --quiet --state=exited --name=kube-controller-manager"), "")
	}
}
