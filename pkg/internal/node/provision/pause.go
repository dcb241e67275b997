package provision

import (
	_ "embed"
	"strings"

	"devk/pkg/internal/sys/shell"
)

// PausedFile lists the containers that are frozen. It is on a tmpfs, so it ends with them.
const PausedFile = "/run/devk/paused"

var (
	//go:embed pause.sh
	pauseScript string
	//go:embed resume.sh
	resumeScript string
)

// Pause is a script that stops the kubelet, freezes the containers of some namespaces or of all, and prints how many are frozen.
func Pause(namespaces ...string) string {
	return shell.Vars("paused", PausedFile, "namespaces", strings.Join(namespaces, " ")) + pauseScript
}

// PauseWorkloads is Pause for all but the containers that make the cluster, none of which writes to a volume.
func PauseWorkloads() string {
	const own = "^(etcd|kube-(apiserver|controller-manager|scheduler|proxy)|coredns)$"
	return "spared=$(crictl ps --quiet --namespace '^kube-system$' --name '" + own + "')\n" + Pause()
}

// Resume is a script that thaws what Pause has frozen, and prints how many containers that was. It leaves the kubelet stopped.
func Resume() string { return shell.Vars("paused", PausedFile) + resumeScript }
