package provision

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	corev1 "k8s.io/api/core/v1"

	"devk/pkg/driver"
	"devk/pkg/internal/sys/shell"
)

// StopHookLimit bounds a preStop hook when its node stops. A pod's grace period may be shorter.
const StopHookLimit = 30 * time.Second

// runningContainer is an entry of `crictl ps`. The kubelet keeps a container's hook in its annotations.
type runningContainer struct {
	ID, PodSandboxID string
	Annotations      map[string]string
}

// RunStopHooks runs the preStop hooks of a node's containers side by side. If there are any, it leaves the kubelet stopped.
func RunStopHooks(ctx context.Context, runner driver.Runner) error {
	output, err := shell.Output(ctx, runner, "[ -e "+PausedFile+" ] || crictl ps --output=json")
	if err != nil || !strings.Contains(output, "preStopHandler") {
		return err
	}
	var running struct{ Containers []runningContainer }
	if err := json.Unmarshal([]byte(output), &running); err != nil {
		return fmt.Errorf("reading the list of containers: %w", err)
	}
	// The kubelet would restart a container that its hook has ended.
	script := "systemctl stop kubelet\n"
	for _, container := range running.Containers {
		if command := container.stopHook(); command != "" {
			limit := StopHookLimit
			if grace, err := time.ParseDuration(container.Annotations["io.kubernetes.pod.terminationGracePeriod"] + "s"); err == nil {
				limit = min(limit, max(grace, time.Second))
			}
			script += fmt.Sprintf("timeout %.0f %s >&2 &\n", limit.Seconds(), command)
		}
	}
	_, err = shell.Output(ctx, runner, script+"wait")
	return err
}

// stopHook returns a line of shell, or nothing.
func (c runningContainer) stopHook() string {
	var hook corev1.LifecycleHandler
	// A container with no hook has no annotation.
	_ = json.Unmarshal([]byte(c.Annotations["io.kubernetes.container.preStopHandler"]), &hook)
	switch {
	case hook.Exec != nil:
		return shellescape.QuoteCommand(append([]string{"crictl", "exec", "--sync", c.ID}, hook.Exec.Command...))
	case hook.Sleep != nil:
		return fmt.Sprint("sleep ", hook.Sleep.Seconds)
	case hook.HTTPGet != nil:
		return c.request(*hook.HTTPGet)
	default:
		return ""
	}
}

func (c runningContainer) request(get corev1.HTTPGetAction) string {
	port := get.Port.String()
	var named []corev1.ContainerPort
	_ = json.Unmarshal([]byte(c.Annotations["io.kubernetes.container.ports"]), &named)
	for _, candidate := range named {
		if candidate.Name == port {
			port = strconv.Itoa(int(candidate.ContainerPort))
		}
	}
	args := []string{"curl", "--silent", "--insecure", "--globoff"}
	for _, header := range get.HTTPHeaders {
		args = append(args, "--header", header.Name+": "+header.Value)
	}
	host := shellescape.Quote(get.Host)
	if get.Host == "" {
		// A pod on the node's network has no address of its own.
		host = `"$(crictl inspectp --output go-template --template '{{or .status.network.ip "127.0.0.1"}}' ` + shellescape.Quote(c.PodSandboxID) + `)"`
	}
	scheme := strings.ToLower(cmp.Or(string(get.Scheme), "http"))
	return shellescape.QuoteCommand(args) + " " + shellescape.Quote(scheme+"://") + host + shellescape.Quote(":"+port+"/"+strings.TrimPrefix(get.Path, "/"))
}
