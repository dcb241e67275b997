package provision

import (
	_ "embed"
	"strings"

	"devk/pkg/internal/nodeagent/spec"
	"devk/pkg/internal/sys/shell"
)

// PausedFile lists the containers that are frozen. It is on a tmpfs, so it ends with them.
const PausedFile = spec.PausedMark

var (
	//go:embed pause.sh
	pauseScript string
	//go:embed resume.sh
	resumeScript string
	//go:embed wake.sh
	wakeScript string
)

func wake() string { return shell.Vars("asleep", spec.AsleepMark) + wakeScript }

// clusterContainers matches the names of the containers in kube-system that make the cluster. None of them writes to a volume.
const clusterContainers = "^(etcd|kube-(apiserver|controller-manager|scheduler|proxy)|coredns)$"

// Pause is a script that stops the kubelet, freezes the containers of some namespaces or of all, and prints how many are frozen.
func Pause(namespaces ...string) string {
	return wake() + "systemctl stop kubelet\n" + shell.Vars("paused", PausedFile, "namespaces", strings.Join(namespaces, " ")) + pauseScript
}

// PauseWorkloads is a script that freezes all containers but those that make the cluster, for a moment. It freezes the
// kubelet too. One that is restarted would not know its pods at first, and would take them out of their Services.
func PauseWorkloads() string {
	return wake() + shell.Vars("paused", PausedFile) + `touch "$paused"
systemctl kill --signal=STOP --kill-who=main kubelet 2>/dev/null || systemctl stop kubelet
spared=$(crictl ps --quiet --namespace '^kube-system$' --name '` + clusterContainers + "')\n" + pauseScript
}

// Resume is a script that thaws what has been frozen, and prints how many containers that was. It does not start a stopped kubelet.
func Resume() string { return wake() + shell.Vars("paused", PausedFile) + resumeScript }
