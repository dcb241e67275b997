package provision

import (
	"testing"

	"devk/pkg/internal/network/proxy"
)

func digestOf(t *testing.T, change Change) string {
	unpack, err := change.unpacking()
	if err != nil {
		t.Fatal(err)
	}
	return change.digest(unpack)
}

// A node makes a change again if its digest is new, and the first two restart containerd.
func TestDigestsAreThoseThatNodesHave(t *testing.T) {
	for want, change := range map[string]Change{
		"68e95077b013027a6c8418dda3a76513116bd17e0bfb737afb0b45925bbfad6c": Proxy(proxy.Settings{}),
		"534f086f2e9cbdb3640dc194a0e9714ac20cde198d26d92a7a2d64e2ce19292c": Trust("PEM"),
		"53212e70aec61590b798586f757537b4611e2f3277addac13487ee6499b516f7": Registries([]string{"https://m.test"}, nil, nil, nil),
	} {
		if got := digestOf(t, change); got != want {
			t.Errorf("%s: got %s", change.Name, got)
		}
	}
}

func TestOnlyCodeCountsForADigest(t *testing.T) {
	plain := digestOf(t, Change{Script: "one\ntwo"})
	if digestOf(t, Change{Script: "# Why.\none\n\t# How.\ntwo\n"}) != plain || digestOf(t, Change{Script: "one\ntwo '#'"}) == plain {
		t.Error("a comment counts, or code does not")
	}
}
