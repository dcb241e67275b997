package kubeadm

import "devk/pkg/internal/kit"

// askAPIVersion is a script that sets $api to the first line of a document for this kubeadm.
const askAPIVersion = `api=$(kubeadm config print init-defaults | grep '^apiVersion: kubeadm\.k8s\.io/' | tail -n 1)
relabel() { sed "s|^apiVersion: kubeadm\.k8s\.io/.*|$api|" "$@"; }
`

// relabelScript gives devk's documents the configuration version that the node's own kubeadm prefers.
// It is empty for a listed release, which is known to read them as they are. A later kubeadm may
// have dropped their version, and warns of any field that its own lacks.
func relabelScript(version, use string) string {
	if release, err := kit.Resolve(version); err != nil || release.Listed() {
		return ""
	}
	return askAPIVersion + use + "\n"
}
