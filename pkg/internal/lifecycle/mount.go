package lifecycle

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"devk/pkg/driver"
	"devk/pkg/internal/reason"
	"devk/pkg/internal/share"
)

// Mount shares a folder with a running node until ctx ends, the node stops or the cluster is deleted.
func (c *Cluster) Mount(ctx context.Context, node string, request share.Request) error {
	return c.OnNode(ctx, node, func(runner driver.Runner) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		// A machine that is destroyed closes no connection.
		go endWhen(ctx, c.deleted, func() { _ = runner.Close() })
		return share.Serve(ctx, runner, request)
	})
}

func (c *Cluster) deleted() bool {
	_, err := os.Stat(c.Dir())
	return errors.Is(err, fs.ErrNotExist)
}

// shareFolders gives a virtual machine the spec's mounts, which a container has from its engine.
// They go over SSH, since virtiofs and 9p each work with only some hypervisors and hosts.
func (s *start) shareFolders(ctx context.Context, m *member) error {
	if s.Driver.Traits().SharesKernel {
		return nil
	}
	cluster, node := s.Profile.Name, m.Name
	return sideBySide(ctx, s.Profile.Mounts, func(ctx context.Context, mount driver.Mount) error {
		if _, err := os.Stat(mount.Host); err != nil {
			return reason.Mount.New("{path} is not a folder", "path", mount.Host).Because(err).WithFix("Make the folder again.")
		}
		err := keep(ctx, s.waitTimeout(),
			func(ctx context.Context) error { return share.Check(ctx, m.runner, mount.Node) },
			func(ctx context.Context) error { return s.Env.keeper().Mount(ctx, cluster, node, mount) })
		return reason.Mount.Wrap(err, "Could not mount {path}", "path", mount.Node)
	})
}
