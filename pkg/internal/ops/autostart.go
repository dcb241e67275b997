package ops

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"

	"devk/pkg/internal/hostagent"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/live"
	"devk/pkg/internal/plan"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
	"devk/pkg/internal/sys/parallel"
)

// enginePatience is how long after a login an engine may take to come up, as Docker Desktop does.
const enginePatience = 10 * time.Minute

// loginItem is named after the home, since each home has clusters of its own.
func loginItem(env live.Env) (hostagent.LoginItem, error) {
	home, homeErr := os.UserHomeDir()
	config, configErr := os.UserConfigDir()
	if err := errors.Join(homeErr, configErr); err != nil {
		return hostagent.LoginItem{}, fmt.Errorf("finding the home folder: %w", err)
	}
	return hostagent.LoginItem{System: runtime.GOOS, Home: home, Config: config, Name: "devk-" + env.Profiles.Owner()}, nil
}

// EnableAutostart has the system run a command at each login. The command has to call Resume.
func EnableAutostart(env live.Env, command ...string) error {
	item, err := loginItem(env)
	if err != nil {
		return err
	}
	item.Args = command
	item.Env = []string{
		"DEVK_HOME=" + env.Profiles.Home, "DEVK_CACHE=" + env.CacheDir,
		"KUBECONFIG=" + strings.Join(env.Kubeconfigs, string(os.PathListSeparator)),
	}
	// A login has none of a shell's variables. Those of a proxy are left out, since they may have a password.
	for _, name := range []string{"PATH", "DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "CONTAINER_HOST", "CONTAINER_CONNECTION"} {
		if value := os.Getenv(name); value != "" {
			item.Env = append(item.Env, name+"="+value)
		}
	}
	if err := item.Install(); err != nil {
		return err
	}
	env.Report.Info("Clusters that were running come back when you log in, through {path}", "path", item.Path())
	return nil
}

// DisableAutostart undoes EnableAutostart.
func DisableAutostart(env live.Env) error {
	item, err := loginItem(env)
	if err != nil {
		return err
	}
	return item.Remove()
}

// Resume brings back the clusters that were running when this computer went down, and their host agents.
func Resume(ctx context.Context, env live.Env) error {
	names, err := env.Profiles.Names()
	if err != nil {
		return err
	}
	return parallel.All(names, func(_ int, name string) error { return resume(ctx, env, name) })
}

// startAsItIs boots all nodes, and takes no setting from this process' environment.
func startAsItIs(ctx context.Context, env live.Env, name string) error {
	return adjust(ctx, env, name, Options{}, command{plan: plan.Converge, goal: func(saved *state.Profile) (plan.Goal, error) {
		goal, err := plan.ForNodes(saved, saved.Specs())
		goal.LeaveStopped = false
		return goal, err
	}})
}

func resume(ctx context.Context, env live.Env, name string) error {
	waiting, cancel := context.WithTimeout(ctx, enginePatience)
	defer cancel()
	return kube.RetryEvery(waiting, time.Second, func() error {
		c, err := env.Open(name)
		// A stop takes the address away.
		if err != nil || c.Profile.APIAddress == "" || c.Nodes().AreThrowaway() {
			return backoff.Permanent(err)
		}
		_, _, err = c.Nodes().Running(waiting, "")
		switch {
		case reason.NotFound.Is(err):
			return backoff.Permanent(err)
		// An engine that brings machines back does so before it answers, so the user has stopped this one there.
		case reason.NotRunning.Is(err) && (c.Driver.Traits().RestartsMachines || c.Nodes().Adopts()):
			return nil
		case reason.NotRunning.Is(err):
			if err := startAsItIs(ctx, env, name); err != nil {
				return backoff.Permanent(err)
			}
		case err != nil:
			return err
		}
		// A job such as the tunnel cannot begin until Kubernetes is up, and the agent tries it again by itself.
		if err := c.HostAgent().Revive(waiting, false); err != nil {
			return backoff.Permanent(err)
		}
		// The agent is not started until the cluster's port is open.
		if health := c.HostAgent().Health(waiting, c.Profile.Spec); health.Wanted && !health.Answers {
			return health.Problem
		}
		return nil
	})
}
