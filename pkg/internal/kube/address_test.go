package kube

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestChooseAddresses(t *testing.T) {
	has := []corev1.NodeAddress{
		{Type: "Hostname", Address: "devk"}, {Type: "ExternalIP", Address: "2001:db8::1"}, {Type: "InternalIP", Address: "10.0.0.1"},
		{Type: "InternalIP", Address: "10.0.0.2"}, {Type: "InternalIP", Address: "fd00::1"},
	}
	for types, want := range map[string]string{
		"InternalIP ExternalIP": "10.0.0.1 fd00::1", "ExternalIP InternalIP": "2001:db8::1 10.0.0.1",
		"ExternalIP": "2001:db8::1", "InternalDNS Hostname InternalIP": "devk", "InternalDNS": "",
	} {
		var ranked []corev1.NodeAddressType
		for name := range strings.FieldsSeq(types) {
			ranked = append(ranked, corev1.NodeAddressType(name))
		}
		got, err := ChooseAddresses(has, ranked)
		if _, none := errors.AsType[*NoAddressError](err); strings.Join(got, " ") != want || none != (want == "") {
			t.Errorf("%s: got %v, %v", types, got, err)
		}
	}
}
