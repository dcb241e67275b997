package ops

import (
	"context"

	"devk/pkg/internal/live"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/workload/images"
)

// OpenEngineSocket returns the path of a socket for the client of Docker or of Podman. What is built through it is in the cluster.
// The host agent serves it whenever the cluster runs.
func OpenEngineSocket(ctx context.Context, env live.Env, name string, client images.Engine) (path string, _ error) {
	if client != "docker" && client != "podman" {
		return "", reason.Usage.New("There is no engine \"{name}\"", "name", string(client)).
			WithFix("Choose one of: {choices}", "choices", "docker, podman")
	}
	err := env.Locked(ctx, name, func(c *live.Cluster) error {
		if _, _, err := c.Nodes().Running(ctx, ""); err != nil {
			return err
		}
		// Podman has Docker's API too, and Docker does not have Podman's.
		candidates := images.Engines(string(client))
		if client == "podman" {
			candidates = []images.Engine{client}
		}
		engine, found := images.Nodes{Store: env.Cache("")}.Builder(ctx, candidates)
		if !found {
			return reason.ProviderStopped.New("{engine} does not answer", "engine", string(client)).
				WithFix("This computer's engine does the building. Start it, or build in the node with devk image build.")
		}
		job, err := live.EngineSocketOf(c, engine).Job()
		if path = job.Listen; err == nil {
			err = live.StandingOf(c).Keep(ctx, job)
		}
		return reason.ImageFailed.Wrap(err, "Could not open a socket for {engine}", "engine", string(client))
	})
	return path, err
}
