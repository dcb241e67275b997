package kubeadm

import (
	_ "embed"

	"devk/pkg/internal/artifact/kit"
)

//go:embed api_version.sh
var askAPIVersion string

// relabelScript gives devk's documents the configuration version that the node's own kubeadm prefers.
// It is empty for a listed release, which is known to read them as they are. A later kubeadm may
// have dropped their version, and warns of any field that its own lacks.
func relabelScript(version, use string) string {
	if release, err := kit.Resolve(version); err != nil || release.Listed() {
		return ""
	}
	return askAPIVersion + use + "\n"
}
