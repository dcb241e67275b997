package live

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"devk/pkg/internal/hostagent"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
	"devk/pkg/internal/workload/engineproxy"
	"devk/pkg/internal/workload/images"
)

// EngineSocket is the socket that `devk docker-env` or `devk podman-env` names. It leads to one of this computer's engines.
type EngineSocket struct {
	env     Env
	profile *state.Profile
	dir     string
	engine  images.Engine
}

// EngineSocketOf returns the part of a cluster that takes the images which are made in an engine.
func EngineSocketOf(c *Cluster, engine images.Engine) EngineSocket {
	return EngineSocket{env: c.Env, profile: c.Profile, dir: c.Dir(), engine: engine}
}

// Job has the host agent serve the socket. Its path stays the same, so a shell's variables outlast a restart.
func (s EngineSocket) Job() (hostagent.Job, error) {
	path, err := hostagent.SocketPath(s.env.lockPath(s.profile.Name, string(s.engine)+".sock"))
	return hostagent.Job{Kind: hostagent.Engine, Listen: path, Target: string(s.engine)}, err
}

func (s EngineSocket) serve(ctx context.Context) error {
	job, err := s.Job()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// This path is no longer than the socket's own.
	engine, err := engineproxy.Find(ctx, string(s.engine), job.Listen[:len(job.Listen)-len("sock")]+"api", s.env.Log)
	if err != nil {
		return fmt.Errorf("finding %s: %w", s.engine, err)
	}
	// An agent that was killed has left its socket.
	_ = os.Remove(job.Listen)
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", job.Listen)
	if err != nil {
		return fmt.Errorf("listening for %s: %w", s.engine, err)
	}
	defer listener.Close()
	if err := os.Chmod(job.Listen, 0o600); err != nil {
		return fmt.Errorf("closing the socket to other users: %w", err)
	}
	if c, err := s.env.Open(s.profile.Name); err == nil {
		go c.Images().tidy(ctx)
	}
	return engineproxy.Server{
		Engine: engine, Cluster: s, Owner: s.profile.Name + "/" + s.profile.Owner,
		LedgerPath: filepath.Join(s.dir, string(s.engine)+"-env-images.json"), Log: s.env.Log,
	}.Serve(ctx, listener)
}

// onNodes opens the cluster anew, since nodes come and go.
func (s EngineSocket) onNodes(ctx context.Context, work func(images.Nodes) error) error {
	now, err := s.env.Open(s.profile.Name)
	if err != nil {
		return err
	}
	return s.env.Filter.Error(now.Images().OnRunning(ctx, work))
}

// Deliver implements engineproxy.Cluster.
func (s EngineSocket) Deliver(ctx context.Context, id string, names []string, blobs images.Blobs) error {
	err := s.onNodes(ctx, func(nodes images.Nodes) error {
		nodes.TidiesLater = true
		_, err := nodes.Load(ctx, s.engine.Under(id, names, blobs), "")
		return err
	})
	// An image for another kind of computer is built in order to be pushed.
	if reason.ImagePlatform.Is(err) {
		s.env.Log.Info("an image stays out of the cluster", "names", names, "error", err)
		return nil
	}
	return err
}

// Withdraw implements engineproxy.Cluster.
func (s EngineSocket) Withdraw(ctx context.Context, names []string) error {
	return s.onNodes(ctx, func(nodes images.Nodes) error { return nodes.RemoveUnused(ctx, s.engine.InCluster(names)) })
}
