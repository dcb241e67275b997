package provision

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	corev1 "k8s.io/api/core/v1"

	"devk/pkg/driver"
	"devk/pkg/internal/sys/shell"
)

//go:embed stop_pods.sh
var stopPodsScript string

// runningContainer is an entry of `crictl ps`. The kubelet keeps a container's hook and grace period in its annotations.
type runningContainer struct {
	ID, PodSandboxID, ImageRef string
	Metadata                   struct{ Name string }
	Labels, Annotations        map[string]string
}

// Pod is a pod with containers that run on a node.
type Pod struct {
	Namespace, Name string
	// Grace is how long the pod may take to end, with its preStop hooks.
	Grace time.Duration
	// Sidecars names the containers that end after the others, in the order in which they were started.
	Sidecars   []string
	containers []runningContainer
}

func (p Pod) String() string { return p.Namespace + "/" + p.Name }

// MayHaveSidecars is true of a pod that runs several containers. Only the API server knows which of those are sidecars.
func (p Pod) MayHaveSidecars() bool { return len(p.containers) > 1 }

// RunningPods thaws a node's paused pods, and lists all that run but the cluster's own, which have nothing to save.
func RunningPods(ctx context.Context, runner driver.Runner) ([]Pod, error) {
	output, err := shell.Output(ctx, runner, "{\n"+Resume()+"} >/dev/null\ncrictl ps --output=json")
	if err != nil {
		return nil, err
	}
	return parsePods(output)
}

func parsePods(listing string) (pods []Pod, _ error) {
	var running struct{ Containers []runningContainer }
	if err := json.Unmarshal([]byte(listing), &running); err != nil {
		return nil, fmt.Errorf("reading the list of containers: %w", err)
	}
	own, places := regexp.MustCompile(clusterContainers), map[string]int{}
	for _, container := range running.Containers {
		namespace := container.Labels["io.kubernetes.pod.namespace"]
		if namespace == "kube-system" && own.MatchString(container.Metadata.Name) || namespace == "local-path-storage" {
			continue
		}
		if _, listed := places[container.PodSandboxID]; !listed {
			grace, err := time.ParseDuration(container.Annotations["io.kubernetes.pod.terminationGracePeriod"] + "s")
			if err != nil {
				grace = corev1.DefaultTerminationGracePeriodSeconds * time.Second
			}
			places[container.PodSandboxID] = len(pods)
			pods = append(pods, Pod{Namespace: namespace, Name: container.Labels["io.kubernetes.pod.name"], Grace: grace})
		}
		pod := &pods[places[container.PodSandboxID]]
		pod.containers = append(pod.containers, container)
	}
	return pods, nil
}

// StopPods stops a node's kubelet, has the pods shut down side by side, and returns those that still run two seconds later.
// They go on shutting down whatever becomes of this process, and a later call only waits for them again.
func StopPods(ctx context.Context, runner driver.Runner, pods []Pod) (running []Pod, _ error) {
	var script strings.Builder
	script.WriteString(stopPodsScript)
	for _, pod := range pods {
		script.WriteString(pod.shutdown())
	}
	output, err := shell.Output(ctx, runner, script.String()+"await_pods")
	if err != nil {
		return pods, err
	}
	unfinished := linesAfter("running ", output)
	return slices.DeleteFunc(slices.Clone(pods), func(pod Pod) bool { return !slices.Contains(unfinished, pod.containers[0].ID) }), nil
}

// StopControllers is a script for a control plane whose cluster is shutting down. With the kubelets stopped,
// the controller manager would soon take the nodes for dead, take their pods out of Services, and evict them.
const StopControllers = `systemctl stop kubelet
crictl ps --quiet --namespace '^kube-system$' --name '^kube-controller-manager$' | xargs -r crictl stop --timeout=0`

// shutdown returns the lines of shell that end the pod's containers as the kubelet would.
func (p Pod) shutdown() string {
	seconds := fmt.Sprintf("%.0f", max(p.Grace, time.Second).Seconds())
	stop := func(container runningContainer) string {
		line := "stop_container " + shellescape.QuoteCommand([]string{container.ID, container.ImageRef})
		if hook := container.stopHook(); hook != "" {
			line = "timeout " + seconds + " " + hook + "; " + line
		}
		return line
	}
	lines := []string{"shut_down() {", "deadline=$((SECONDS + " + seconds + "))"}
	for _, container := range p.containers {
		if !slices.Contains(p.Sidecars, container.Metadata.Name) {
			lines = append(lines, "{ "+stop(container)+"; } &")
		}
	}
	lines = append(lines, "wait")
	for _, name := range slices.Backward(p.Sidecars) {
		if i := slices.IndexFunc(p.containers, func(c runningContainer) bool { return c.Metadata.Name == name }); i >= 0 {
			lines = append(lines, stop(p.containers[i]))
		}
	}
	return strings.Join(append(lines, "}", "begin_pod "+shellescape.Quote(p.containers[0].ID), ""), "\n")
}
