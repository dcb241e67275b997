package ops

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"

	"devk/pkg/config"
	"devk/pkg/driver"
	"devk/pkg/internal/artifact/bundle"
	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/live"
	"devk/pkg/internal/node/snapshot"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
	"devk/pkg/internal/sys/files"
	"devk/pkg/internal/sys/parallel"
	"devk/pkg/internal/workload/prepared"
)

// ExportSnapshot writes a snapshot to a file that only this user can read, or pushes it to a registry and returns its name by digest.
// withSecrets is consent to a push.
func ExportSnapshot(ctx context.Context, env live.Env, name, snapshotName, to string, withSecrets bool) (pinned string, _ error) {
	if err := snapshot.CheckName(snapshotName); err != nil {
		return "", err
	}
	cluster, err := env.Open(name)
	if err != nil {
		return "", err
	}
	if _, err := cluster.Snapshots().Info(snapshotName); err != nil {
		return "", err
	}
	err = inPrivateStore(env, cluster.Profile.Spec, func(store *cache.Cache) error {
		reference, inRegistry := strings.CutPrefix(to, config.RegistryScheme)
		if !inRegistry {
			return files.Stream(to, func(out io.Writer) error {
				return exportThen(ctx, env, name, snapshotName, store, func(contents *bundle.Contents) error {
					return contents.Write(ctx, store, out)
				})
			})
		}
		if err := consentToPush(ctx, env, to, withSecrets); err != nil {
			return err
		}
		destination, err := bundle.NewDestination(store, reference)
		if err != nil {
			return err
		}
		return exportThen(ctx, env, name, snapshotName, store, func(contents *bundle.Contents) (err error) {
			pinned, err = contents.Push(ctx, store, destination)
			return err
		})
	})
	return pinned, err
}

func consentToPush(ctx context.Context, env live.Env, to string, given bool) error {
	refusal := reason.Usage.New("Whoever can pull {name} will get the cluster's Secrets, volumes and images", "name", to).
		WithFix("Pass --with-secrets if that is what you want, or export to a file.")
	if !given && env.Confirm == nil {
		return refusal
	}
	if env.Report.Say(refusal.Message); !given && !env.Confirm(ctx, msg.New("Push them?")) {
		return refusal
	}
	return nil
}

// inPrivateStore runs work with an empty cache that only this user can open, and removes that after. A snapshot's layers hold
// Secrets, so they stay out of the cache that others may share and that CI keeps.
func inPrivateStore(env live.Env, spec state.Spec, work func(*cache.Cache) error) error {
	env.CacheDir = filepath.Join(env.Profiles.Home, "private")
	if err := os.MkdirAll(env.CacheDir, 0o700); err != nil {
		return err
	}
	return env.Cache("").InScratch(func(dir string) error {
		env.CacheDir = dir
		store, err := env.CacheFor(spec)
		if err != nil {
			return err
		}
		store.Temporary = true
		return work(store)
	})
}

func exportThen(ctx context.Context, env live.Env, name, snapshotName string, store *cache.Cache, send func(*bundle.Contents) error) error {
	return env.Report.Step("export", msg.New("Exporting the snapshot {name}", "name", snapshotName), func() error {
		described, err := gatherSnapshot(ctx, env, name, snapshotName, store)
		if err != nil {
			return err
		}
		record, err := json.Marshal(described)
		if err != nil {
			return err
		}
		contents := &bundle.Contents{Kind: bundle.Snapshot}
		contents.Add(bundle.SnapshotRecord, record, described.Blobs())
		return send(contents)
	})
}

// gatherSnapshot copies a snapshot into a store. It needs the nodes to run, since they hold its volumes and images.
func gatherSnapshot(ctx context.Context, env live.Env, name, snapshotName string, store *cache.Cache) (d prepared.Description, err error) {
	err = env.Locked(ctx, name, func(c *live.Cluster) error {
		info, err := c.Snapshots().Info(snapshotName)
		if err != nil {
			return err
		}
		if err := checkExportable(info, c.Profile); err != nil {
			return err
		}
		items, err := c.Snapshots().Items(snapshotName)
		if err != nil {
			return err
		}
		exporter := prepared.Exporter{Store: store, Snapshot: snapshotName, Arch: c.Profile.Arch}
		if exporter.BornWith, err = c.Kits().ImageNames(ctx); err != nil {
			return err
		}
		d = prepared.Describe(c.Profile, info.Addons)
		if d.Objects, err = exporter.Objects(items); err != nil {
			return err
		}
		return parallel.All(d.Nodes, func(i int, node prepared.Node) error {
			return c.Nodes().OnNode(ctx, node.Name, func(runner driver.Runner) error { return exporter.Node(ctx, runner, &d.Nodes[i]) })
		})
	})
	return d, reason.Snapshot.Wrap(err, "Could not export the snapshot {name}", "name", snapshotName)
}

// checkExportable refuses a snapshot that one version of Kubernetes could not describe.
func checkExportable(info snapshot.Info, p *state.Profile) error {
	for _, node := range p.Nodes {
		if node.Version != p.Kubernetes.Version {
			return reason.SnapshotMisfit.New("The nodes of {name} run several versions of Kubernetes", "name", p.Name).
				WithFix("Finish the upgrade, and save the snapshot again.")
		}
	}
	return info.CheckFits(snapshot.Describe("", p, ""))
}
