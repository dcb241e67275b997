package ops

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"devk/pkg/driver"
	"devk/pkg/internal/kube/kubeconfig"
	"devk/pkg/internal/live"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
	"devk/pkg/internal/sys/files"
	"devk/pkg/internal/sys/parallel"
)

// sweepTimeout bounds the search of a driver that may have nothing to do with the cluster.
const sweepTimeout = 30 * time.Second

// Delete removes all that devk made for a profile, and the profile last. With a
// profile that is gone or damaged, it asks every driver. With force, a host or an
// engine that cannot be reached is given up.
func Delete(ctx context.Context, env live.Env, name string, force bool) error {
	if err := state.CheckName(name); err != nil {
		return err
	}
	unlock, err := env.Profiles.Lock(ctx, name, env.Report)
	if err != nil {
		return err
	}
	defer unlock()
	return deleteLocked(ctx, env, name, force)
}

// deleteIf deletes a cluster only if its profile matches while no other command can change it.
func deleteIf(ctx context.Context, env live.Env, name string, matches func(*state.Profile) bool) error {
	spared := func() (bool, error) {
		saved, err := env.Profiles.Load(name)
		if reason.NotFound.Is(err) {
			return true, nil
		}
		return err != nil || !matches(saved), err
	}
	// The first look saves waiting for the lock of another command's cluster.
	if stays, err := spared(); stays {
		return err
	}
	unlock, err := env.Profiles.Lock(ctx, name, env.Report)
	if err != nil {
		return err
	}
	defer unlock()
	if stays, err := spared(); stays {
		return err
	}
	return deleteLocked(ctx, env, name, false)
}

func deleteLocked(ctx context.Context, env live.Env, name string, force bool) error {
	cluster, err := env.Open(name)
	if err != nil && !reason.NotFound.Is(err) && !reason.ProfileDamaged.Is(err) {
		return err
	}
	if err := files.CheckNoMounts(env.Profiles.Dir(name)); err != nil {
		return err
	}
	message := msg.New("Deleting the cluster {name}", "name", name)
	if reason.NotFound.Is(err) {
		message = msg.New("Removing any trace of {name}, which has no profile", "name", name)
	}
	return env.Report.Step("delete", message, func() error {
		entry, kubeconfigs := kubeconfig.Entry{Name: name, Owner: env.Profiles.Owner()}, env.Kubeconfigs
		if cluster != nil {
			entry, kubeconfigs = cluster.KubeContext().Entry(), slices.Concat(kubeconfigs, cluster.Profile.Kubeconfigs)
			err = removeMachines(ctx, cluster, force)
		} else {
			err = onEveryDriver(ctx, env, func(ctx context.Context, d driver.Driver) error {
				return d.RemoveCluster(ctx, driver.Cluster{Name: name, Owner: entry.Owner, Dir: env.Profiles.Dir(name)})
			})
		}
		if err != nil {
			return err
		}
		if err := kubeconfigs.Remove(ctx, entry); reason.Kubeconfig.Is(err) {
			env.Report.Warn(reason.Of(err).WithFix("Repair the file, then run devk delete again."))
		} else if err != nil {
			return err
		}
		if err := env.HostAgent(name).DropAll(ctx); err != nil {
			return err
		}
		return env.Profiles.Remove(name)
	})
}

// removeMachines gives up a provider that cannot be reached only with force: the
// cluster may still run there, and the profile has its keys and snapshots.
func removeMachines(ctx context.Context, c *live.Cluster, force bool) error {
	err := c.Location().Locate(ctx)
	unreached := err != nil
	if !unreached {
		err = withIntent(ctx, c, state.Deleting, func() error {
			if c.Nodes().Adopts() {
				if err := parallel.All(c.Profile.Nodes, func(_ int, node state.Node) error {
					return cleanHost(ctx, c, node, force)
				}); err != nil {
					return err
				}
			}
			return c.Driver.RemoveCluster(ctx, c.Nodes().Identity())
		})
		unreached = errors.Is(err, driver.ErrNotInstalled) || errors.Is(err, driver.ErrNotRunning) || errors.Is(err, driver.ErrPermission)
	}
	switch {
	case unreached && force && ctx.Err() == nil:
		c.Env.Report.Warn(reason.Of(err).WithFix("What the cluster has there stays. If you reach it again, run devk delete again too."))
		return nil
	case reason.ProviderMissing.Is(err):
		return reason.Of(err).WithFix("Put it on your PATH and run the command again. If it is gone for good, add --force.")
	default:
		return err
	}
}

func cleanHost(ctx context.Context, c *live.Cluster, node state.Node, force bool) error {
	err := c.Driver.Remove(ctx, c.Nodes().Machine(node))
	if !errors.Is(err, driver.ErrUnreachable) {
		return err
	}
	if force {
		c.Env.Report.Warn(reason.Of(err).WithFix("Kubernetes stays on that host."))
		return nil
	}
	return reason.Of(err).WithFix("Run the command again when the host is back, or add --force to give it up.")
}

// onEveryDriver runs work on all drivers at once, and forgives those that cannot be used here.
func onEveryDriver(ctx context.Context, env live.Env, work func(context.Context, driver.Driver) error) error {
	limited, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	var group errgroup.Group
	for _, entry := range env.Drivers {
		group.Go(func() error {
			opened := env.Cache("").Open(entry, nil)
			err := work(limited, opened)
			if err == nil || ctx.Err() != nil {
				return err
			}
			if _, unhealthy := opened.Probe(limited); unhealthy != nil {
				env.Log.Debug("skipped a driver", "driver", entry.Name, "error", unhealthy)
				return nil
			}
			return err
		})
	}
	return group.Wait()
}

// Purge removes node images and what devk keeps in its home. There must be no
// profile left. A cache elsewhere may be shared, and stays.
func Purge(ctx context.Context, env live.Env) error {
	home := env.Profiles.Home
	return env.Report.Step("purge", msg.New("Removing node images and {home}", "home", home), func() error {
		err := onEveryDriver(ctx, env, func(ctx context.Context, d driver.Driver) error { return d.RemoveImages(ctx) })
		for _, name := range []string{"cache", "declined-addons", "localhost-ca", "locks", "pool", "private", "set-ups", "config.json"} {
			if failure := files.RemoveTree(filepath.Join(home, name)); failure != nil {
				err = errors.Join(err, fmt.Errorf("purging: %w", failure))
			}
		}
		// These go only if empty: what else is in them is the user's.
		_ = os.Remove(filepath.Join(home, "profiles"))
		_ = os.Remove(home)
		return err
	})
}
