package live

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"devk/pkg/internal/hostagent"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
	"devk/pkg/internal/sys/files"
	"devk/pkg/internal/workload/addons"
	"devk/pkg/internal/workload/images"
	"devk/pkg/internal/workload/share"
)

// agentGeneration rises when a start has to replace the host agent that an older devk has left running.
const agentGeneration = 5

// HostAgent is the host agent of one cluster, as both the agent itself and the commands that need it see it.
type HostAgent struct {
	env  Env
	name string
}

// HostAgent returns the host agent of the named cluster, whether or not it runs.
func (e Env) HostAgent(name string) HostAgent { return HostAgent{e, name} }

// HostAgent returns the cluster's host agent, whether or not it runs.
func (c *Cluster) HostAgent() HostAgent { return c.Env.HostAgent(c.Profile.Name) }

func (h HostAgent) place() hostagent.Place { return hostagent.Place(h.env.lockPath(h.name, "agent")) }

func (h HostAgent) jobsPath() string {
	return filepath.Join(h.env.Profiles.Dir(h.name), "agent-jobs.json")
}

// LogPath is where the agent logs, unless it runs inside a program that uses the Go API.
func (h HostAgent) LogPath() string { return filepath.Join(h.env.Profiles.Dir(h.name), "agent.log") }

// envDigest is a digest of what an agent that this process starts would take from the environment.
func (h HostAgent) envDigest() string {
	engine := []string{os.Getenv("DOCKER_HOST"), os.Getenv("DOCKER_CONTEXT")}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, agentGeneration, h.env.Proxy.InForce(), h.env.CacheDir, engine)))
}

// Run is the agent. It returns when the cluster has no job left for it, or has another agent.
func (h HostAgent) Run(ctx context.Context) error {
	// Nobody is there to see progress, or to answer.
	h.env.Report, h.env.Confirm = nil, nil
	return (&hostagent.Agent{Place: h.place(), Wanted: h.Jobs, Do: h.do, EnvDigest: h.envDigest(), Log: h.env.Log}).Run(ctx)
}

// do opens the cluster anew for each try, since commands go on changing it.
func (h HostAgent) do(ctx context.Context, job hostagent.Job) error {
	c, err := h.env.Open(h.name)
	if err != nil {
		return err
	}
	switch job.Kind {
	case hostagent.Images:
		return c.ImageService().serve(ctx)
	case hostagent.Relay:
		return c.Proxy().relay(ctx, job)
	case hostagent.Registry:
		return c.Registry().forward(ctx)
	case hostagent.Port:
		return c.Ports().serve(ctx, job)
	case hostagent.Engine:
		return EngineSocketOf(c, images.Engine(job.Target)).serve(ctx)
	case hostagent.Tunnel:
		return TunnelOf(c).serve(ctx, job)
	case hostagent.Mount:
		// A mount of the profile's is given up only together with a reboot of its node.
		return c.Nodes().Mount(ctx, job.Node, share.Request{Mount: job.Mount, Ready: func() {}, StillWanted: func() bool { return true }})
	default:
		return fmt.Errorf("this devk has no job of the kind %s", job.Kind)
	}
}

func (h HostAgent) recorded() ([]hostagent.Job, error) {
	jobs, err := files.ReadJSON[[]hostagent.Job](h.jobsPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return jobs, err
}

// Jobs lists the jobs that commands have given the agent, and that the saved profile still calls for.
// So no command has to take a job back when it changes a setting.
func (h HostAgent) Jobs() ([]hostagent.Job, error) {
	jobs, err := h.recorded()
	if len(jobs) == 0 {
		return nil, err
	}
	profile, err := h.env.Profiles.Load(h.name)
	if reason.NotFound.Is(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	c := &Cluster{Env: h.env, Profile: profile}
	return slices.DeleteFunc(jobs, func(job hostagent.Job) bool { return !callsFor(c, job) }), nil
}

// callsFor reports whether the saved profile of a cluster still needs a job.
func callsFor(c *Cluster, job hostagent.Job) bool {
	p := c.Profile
	switch job.Kind {
	case hostagent.Images:
		server, err := c.ImageService().read()
		return err == nil && job.Is(server.Job())
	case hostagent.Relay:
		return slices.Contains(p.Relayed, job.Target) && job.Listen == c.Proxy().atGateway(job.Target)
	case hostagent.Registry:
		// The profile decides, and not the API server, which is down during a restore.
		return p.Addons[addons.Registry] && p.APIAddress != "" && job.Is(c.Registry().Job())
	case hostagent.Port:
		return c.Ports().wants(job)
	case hostagent.Tunnel, hostagent.Engine:
		return StandingOf(c).has(job)
	case hostagent.Mount:
		hasIt := func(node state.Node) bool {
			return node.Name == job.Node && slices.Contains(p.MountsOf(node), job.Mount)
		}
		return slices.ContainsFunc(p.Nodes, hasIt)
	default:
		return false
	}
}
