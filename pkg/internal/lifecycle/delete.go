package lifecycle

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
	"devk/pkg/internal/drivers"
	"devk/pkg/internal/files"
	"devk/pkg/internal/kubeconfig"
	"devk/pkg/internal/msg"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/reason"
)

// sweepTimeout bounds the search of a driver that may have nothing to do with the cluster.
const sweepTimeout = 30 * time.Second

// Delete removes all that devk made for a profile, and the profile last. With a
// profile that is gone or damaged, it asks every driver. With force, a host or an
// engine that cannot be reached is given up.
func (e Env) Delete(ctx context.Context, name string, force bool) error {
	if err := profile.CheckName(name); err != nil {
		return err
	}
	unlock, err := e.Profiles.Lock(ctx, name, e.Report)
	if err != nil {
		return err
	}
	defer unlock()

	cluster, err := e.Open(name)
	if err != nil && !reason.NotFound.Is(err) && !reason.ProfileDamaged.Is(err) {
		return err
	}
	if err := files.CheckNoMounts(e.Profiles.Dir(name)); err != nil {
		return err
	}
	message := msg.New("Deleting the cluster {name}", "name", name)
	if reason.NotFound.Is(err) {
		message = msg.New("Removing any trace of {name}, which has no profile", "name", name)
	}
	return e.Report.Step("delete", message, func() error {
		entry, kubeconfigs := kubeconfig.Entry{Name: name, Owner: e.Profiles.Owner()}, e.Kubeconfigs
		if cluster != nil {
			entry, kubeconfigs = cluster.contextEntry(), slices.Concat(kubeconfigs, cluster.Profile.Kubeconfigs)
			err = cluster.removeMachines(ctx, force)
		} else {
			err = e.onEveryDriver(ctx, func(ctx context.Context, d driver.Driver) error {
				return d.RemoveCluster(ctx, driver.Cluster{Name: name, Owner: entry.Owner, Dir: e.Profiles.Dir(name)})
			})
		}
		if err != nil {
			return err
		}
		if err := kubeconfigs.Remove(ctx, entry); reason.Kubeconfig.Is(err) {
			e.Report.Warn(reason.Of(err).WithFix("Repair the file, then run devk delete again."))
		} else if err != nil {
			return err
		}
		return e.Profiles.Remove(name)
	})
}

// removeMachines gives up a provider that cannot be reached only with force: the
// cluster may still run there, and the profile has its keys and snapshots.
func (c *Cluster) removeMachines(ctx context.Context, force bool) error {
	err := c.locate(ctx)
	unreached := err != nil
	if !unreached {
		err = c.declared(ctx, profile.Deleting, func() error {
			if c.adopts() {
				if err := despiteFailures(c.Profile.Nodes, func(_ int, node profile.Node) error { return c.cleanHost(ctx, node, force) }); err != nil {
					return err
				}
			}
			return c.Driver.RemoveCluster(ctx, c.identity())
		})
		unreached = reason.ProviderMissing.Is(err) || reason.ProviderStopped.Is(err) || reason.ProviderPermission.Is(err)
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

func (c *Cluster) cleanHost(ctx context.Context, node profile.Node, force bool) error {
	err := c.Driver.Remove(ctx, c.Machine(node))
	if !reason.SSHUnreachable.Is(err) {
		return err
	}
	if force {
		c.Env.Report.Warn(reason.Of(err).WithFix("Kubernetes stays on that host."))
		return nil
	}
	return reason.Of(err).WithFix("Run the command again when the host is back, or add --force to give it up.")
}

// onEveryDriver runs work on all drivers at once, and forgives those that cannot be used here.
func (e Env) onEveryDriver(ctx context.Context, work func(context.Context, driver.Driver) error) error {
	limited, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	var group errgroup.Group
	for _, entry := range drivers.All() {
		group.Go(func() error {
			opened := entry.Open(e.Cache(""), nil)
			err := work(limited, opened)
			if err == nil || ctx.Err() != nil {
				return err
			}
			if _, unhealthy := opened.Probe(limited); unhealthy != nil {
				e.Log.Debug("skipped a driver", "driver", entry.Name, "error", unhealthy)
				return nil
			}
			return err
		})
	}
	return group.Wait()
}

// Purge removes node images and what devk keeps in its home. There must be no
// profile left. A cache elsewhere may be shared, and stays.
func (e Env) Purge(ctx context.Context) error {
	home := e.Profiles.Home
	return e.Report.Step("purge", msg.New("Removing node images and {home}", "home", home), func() error {
		err := e.onEveryDriver(ctx, func(ctx context.Context, d driver.Driver) error { return d.RemoveImages(ctx) })
		for _, name := range []string{"cache", "locks", "config.json"} {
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
