package sleep

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"devk/pkg/internal/nodeagent/api"
	"devk/pkg/internal/nodeagent/procs"
	"devk/pkg/internal/nodeagent/spec"
)

const (
	hold = procs.Hold(spec.AsleepMark)
	// busyShare is the share of one core from which a container counts as busy.
	busyShare = 0.05
)

// node is this node. containerd, the SSH server and the agent stay awake, so commands on the node go on working.
type node struct {
	client  *api.Client
	traffic traffic
	// usage has the CPU time that each container had taken when it was last looked at.
	usage  map[procs.Cgroup]time.Duration
	looked time.Time
}

func newNode(client *api.Client, config spec.Config) *node {
	return &node{client: client, traffic: traffic{network: networkOf(*config.Sleep)}}
}

// sleepers are the kubelet and all processes in pods.
type sleepers struct {
	processes []procs.Process
	// groups is true for the control groups of Kubernetes' own programs, which are never quite idle.
	groups map[procs.Cgroup]bool
}

func findSleepers() (sleepers, error) {
	all, err := procs.List()
	found := sleepers{groups: map[procs.Cgroup]bool{}}
	own := []string{"kubelet", "etcd", "kube-apiserver", "kube-controller", "kube-scheduler"}
	for _, process := range all {
		if group := process.Cgroup(); group.InPod() || process.Name == "kubelet" {
			found.processes = append(found.processes, process)
			found.groups[group] = found.groups[group] || slices.Contains(own, process.Name)
		}
	}
	return found, err
}

func (n *node) use(context.Context) (string, error) {
	found, err := findSleepers()
	if err != nil {
		return "", err
	}
	busy := n.busyPod(found)
	connection, err := n.traffic.use(found.processes)
	isKubelet := func(process procs.Process) bool { return process.Name == "kubelet" }
	if _, unpaused := os.Stat(spec.PausedMark); unpaused == nil || !slices.ContainsFunc(found.processes, isKubelet) {
		return "a command has paused or stopped the kubelet", err
	}
	if connection != "" {
		return connection, err
	}
	return busy, err
}

// busyPod takes a container that has started since the last look for a busy one.
func (n *node) busyPod(found sleepers) (reason string) {
	before, allowed := n.usage, time.Duration(busyShare*float64(time.Since(n.looked)))
	n.usage, n.looked = map[procs.Cgroup]time.Duration{}, time.Now()
	for group, isOwn := range found.groups {
		usage, ended := group.Usage()
		if isOwn || ended != nil {
			continue
		}
		if earlier, known := before[group]; !known || usage-earlier > allowed {
			reason = "a pod is busy"
		}
		n.usage[group] = usage
	}
	return reason
}

func (n *node) sleep(ctx context.Context, asleep func()) (wokenBy string, err error) {
	found, err := awaitLull(ctx)
	if err != nil {
		return "", err
	}
	defer n.client.Hold()()
	var knocks *os.File
	defer func() {
		// Closing takes the kernel a while, which the first request should not wait for.
		if err = errors.Join(err, hold.Release()); knocks != nil {
			_ = knocks.Close()
		}
	}()
	// A process may have started another just before it stopped.
	for added := true; added; {
		if added, err = hold.Add(found.processes); err == nil {
			found, err = findSleepers()
		}
		if err != nil {
			return "", err
		}
	}
	if knocks, err = openTap(); err != nil {
		return "", err
	}
	// A connection from before the tap is still open, since nothing could serve it.
	if wokenBy, err = n.traffic.use(found.processes); wokenBy != "" || err != nil {
		return wokenBy, err
	}
	asleep()
	return n.traffic.awaitKnock(ctx, knocks)
}

// awaitLull returns at a moment when next to nothing has happened for a while. A probe, or the renewal of a lease,
// that was under way would have run out of time when the node wakes. A node that is never that calm lowers the bar.
func awaitLull(ctx context.Context) (sleepers, error) {
	const span = 40 * time.Millisecond
	for allowed := time.Millisecond; ctx.Err() == nil; allowed += allowed / 20 {
		found, err := findSleepers()
		if err != nil {
			return found, err
		}
		before := found.usage()
		if time.Sleep(span); (found.usage() - before).Abs() < allowed {
			return found, nil
		}
	}
	return sleepers{}, fmt.Errorf("waiting for a calm moment: %w", context.Cause(ctx))
}

func (s sleepers) usage() (sum time.Duration) {
	for group := range s.groups {
		usage, _ := group.Usage()
		sum += usage
	}
	return sum
}
