package ops

import (
	"cmp"
	"context"
	_ "embed"
	"slices"
	"strings"
	"sync"
	"time"

	"devk/pkg/driver"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/kube/health"
	"devk/pkg/internal/kube/ready"
	"devk/pkg/internal/live"
	"devk/pkg/internal/node/pki"
	"devk/pkg/internal/node/provision"
	"devk/pkg/internal/nodeagent/spec"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
	"devk/pkg/internal/sys/parallel"
	"devk/pkg/internal/sys/shell"
)

// The values in a Status, besides the states of a machine.
const (
	Running       = string(driver.Running)
	Stopped       = string(driver.Stopped)
	Paused        = string(driver.Paused)
	Failed        = "Error"
	Configured    = "Configured"
	Misconfigured = "Misconfigured"
	Irrelevant    = "Irrelevant"
	// Serving is the host agent's word for Running, since scripts count the lines that have that one.
	Serving = "Serving"
)

// Status is one node's state, in the shape that `minikube status` gives it.
type Status struct {
	Name       string
	Host       string
	Kubelet    string
	APIServer  string
	Kubeconfig string
	// Worker is true of a node with no control plane.
	Worker bool
	// Asleep is true of a control plane that sleeps. It counts as running, since it answers the next request.
	Asleep bool `json:",omitempty"`
	// Agent is the state of the host agent, in the status of the first node if that runs and the agent has jobs.
	Agent string `json:",omitempty"`
	// Unserved is true if the node lacks something that the host agent should give it, beyond the cache of pulled layers.
	Unserved bool `json:"-"`
}

// NodeStatus answers within seconds whatever hangs. The problem, if any, explains the status.
func NodeStatus(ctx context.Context, c *live.Cluster, node state.Node) (status Status, problem *reason.Error) {
	uniform := func(state string) Status {
		if !node.ControlPlane {
			return Status{Name: node.Name, Host: state, Kubelet: state, APIServer: Irrelevant, Kubeconfig: Irrelevant, Worker: true}
		}
		return Status{Name: node.Name, Host: state, Kubelet: state, APIServer: state, Kubeconfig: state}
	}
	machine, found, err := c.Nodes().Running(ctx, node.Name)
	switch {
	case reason.NotRunning.Is(err), reason.NotFound.Is(err):
		return uniform(string(found.State)), nil
	case err != nil:
		return uniform(Failed), reason.Of(err)
	}

	outer := ctx
	ctx, cancel := context.WithTimeout(ctx, live.Stretch(c.Profile, live.AnswerTimeout))
	defer cancel()
	status = uniform(Running)
	if !node.ControlPlane {
		status.Kubelet = lookInside(ctx, c, node, machine).kubelet
		return status, nil
	}
	var inside inside
	var group sync.WaitGroup
	group.Go(func() {
		if inside = lookInside(ctx, c, node, machine); inside.paused {
			cancel()
		}
	})
	// A question to the API server would wake a cluster that sleeps.
	maySleep := c.Profile.Addons[state.AutoPauseAddon]
	if maySleep {
		group.Wait()
	}
	if status.Asleep = maySleep && inside.asleep; !status.Asleep {
		status.APIServer, problem = apiServerState(ctx, c, found.APIAddress)
	}
	switch group.Wait(); {
	case inside.paused:
		status.APIServer, problem = Paused, nil
	case inside.down != "" && status.APIServer == Running:
		status.APIServer = Failed
		problem = reason.Unhealthy.New("{part} does not work on {name}", "part", inside.down, "name", node.Name).
			WithFix("Run: {command}", "command", "devk doctor -p "+c.Profile.Name)
	// Kubernetes works, but the cluster lacks part of what it was asked to have in it.
	case status.APIServer == Running && (c.Profile.OriginPending || c.Profile.SetUpPending):
		status.APIServer = Failed
		problem = reason.NotRunning.New("The cluster {name} has a start to finish", "name", c.Profile.Name).
			WithFix("Run: {command}", "command", "devk start -p "+c.Profile.Name)
	}
	status.Kubelet, status.Kubeconfig = inside.kubelet, Configured
	if misconfigured := checkContext(outer, c, c.API().Address(found)); misconfigured != nil {
		status.Kubeconfig, problem = Misconfigured, cmp.Or(problem, misconfigured)
	}
	return status, problem
}

// checkContext is nil if the kubeconfig points at the address.
func checkContext(ctx context.Context, c *live.Cluster, address string) *reason.Error {
	server, err := c.Env.Kubeconfigs.Server(c.KubeContext().Entry())
	if err != nil {
		return reason.Of(err)
	} else if server == "https://"+address || servesAt(ctx, c, server) {
		return nil
	}
	return reason.Kubeconfig.New("The kubeconfig does not point at the API server, which is now at {address}", "address", address).
		WithFix("Run: {command}", "command", "devk update-context -p "+c.Profile.Name)
}

// servesAt reports whether a URL is that of another control plane.
func servesAt(ctx context.Context, c *live.Cluster, server string) bool {
	if !c.Profile.VirtualIP.IsValid() {
		return false
	}
	address, _, err := c.API().Find(ctx)
	return err == nil && server == "https://"+address
}

// Statuses asks several nodes at once, and returns each problem once.
func Statuses(ctx context.Context, c *live.Cluster, nodes []state.Node) ([]Status, []*reason.Error) {
	statuses, problems := make([]Status, len(nodes)), make([]*reason.Error, len(nodes))
	_ = parallel.All(nodes, func(i int, node state.Node) error {
		statuses[i], problems[i] = NodeStatus(ctx, c, node)
		return nil
	})
	if len(nodes) > 0 && nodes[0].Name == c.Profile.Nodes[0].Name && statuses[0].Host == Running {
		problems = append(problems, addAgentStatus(ctx, c, &statuses[0]))
	}
	problems = slices.DeleteFunc(problems, func(problem *reason.Error) bool { return problem == nil })
	ctx, cancel := context.WithTimeout(ctx, live.Stretch(c.Profile, live.AnswerTimeout))
	defer cancel()
	screenProblems(ctx, c, problems)
	return statuses, slices.CompactFunc(problems, func(a, b *reason.Error) bool { return a.Error() == b.Error() })
}

func addAgentStatus(ctx context.Context, c *live.Cluster, status *Status) *reason.Error {
	health := c.HostAgent().Health(ctx, c.Profile.Spec)
	switch {
	case !health.Wanted:
	case health.Problem == nil:
		status.Agent = Serving
	case health.Answers:
		status.Agent = Failed
	default:
		status.Agent = Stopped
	}
	status.Unserved = health.Problem != nil && !health.Minor
	return health.Problem
}

//go:embed status.sh
var statusScript string

// inside is what a node says of itself.
type inside struct {
	kubelet string
	paused  bool
	asleep  bool
	// down names the parts of the control plane that do not answer.
	down string
}

func lookInside(ctx context.Context, c *live.Cluster, node state.Node, machine driver.Machine) inside {
	var output string
	err := c.Nodes().Connected(ctx, machine, func(runner driver.Runner) (err error) {
		variables := ready.Waiter{Kubernetes: c.Profile.Kubernetes, Node: node}.HealthVars() +
			shell.Vars("paused", provision.PausedFile, "asleep", spec.AsleepMark)
		output, err = shell.Output(ctx, runner, variables+statusScript)
		return err
	})
	unit, rest, _ := strings.Cut(output, "\n")
	found := inside{kubelet: Stopped, down: strings.Join(slices.Sorted(strings.FieldsSeq(rest)), ", ")}
	switch {
	case err != nil, unit == "activating", unit == "failed":
		found.kubelet = Failed
	case unit == "active":
		found.kubelet = Running
	}
	found.paused = rest == "paused"
	if found.asleep = rest == "asleep"; found.asleep {
		found.down = ""
	}
	return found
}

func apiServerState(ctx context.Context, c *live.Cluster, address string) (string, *reason.Error) {
	var client *kube.Client
	keys, err := pki.Load(c.Dir())
	if err == nil {
		client, err = kube.New(address, keys)
	}
	if err != nil {
		return Failed, reason.Of(err)
	}
	patience := live.Stretch(c.Profile, live.AnswerTimeout)
	if answers := probeAPI(ctx, client, patience) == nil; !answers {
		return Stopped, nil
	}
	if faults := health.OfAPIServer(ctx, client, patience-time.Second); len(faults) > 0 {
		return Failed, faults[0].Problem
	}
	return Running, nil
}
