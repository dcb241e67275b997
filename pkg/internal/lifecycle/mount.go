package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"devk/pkg/driver"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/reason"
	"devk/pkg/internal/share"
)

// Mount shares a folder with a running node until ctx ends, the node stops or the cluster is deleted.
func (c *Cluster) Mount(ctx context.Context, node string, request share.Request) error {
	return c.OnNode(ctx, node, func(runner driver.Runner) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		// A machine that is destroyed closes no connection.
		go c.whenDeleted(ctx, func() { _ = runner.Close() })
		return share.Serve(ctx, runner, request)
	})
}

func (c *Cluster) whenDeleted(ctx context.Context, act func()) {
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if _, err := os.Stat(c.Dir()); errors.Is(err, fs.ErrNotExist) {
			act()
			return
		}
	}
}

// shareFolders gives a virtual machine the spec's mounts, which a container has from its engine.
// They go over SSH, since virtiofs and 9p each work with only some hypervisors and hosts.
func (s *start) shareFolders(ctx context.Context, m *member) error {
	if s.Driver.Traits().SharesKernel {
		return nil
	}
	return sideBySide(ctx, s.Profile.Mounts, func(ctx context.Context, mount driver.Mount) error {
		if share.Check(ctx, m.runner, mount.Node) == nil {
			return nil
		}
		if _, err := os.Stat(mount.Host); err != nil {
			return reason.Mount.New("{path} is not a folder", "path", mount.Host).Because(err).WithFix("Make the folder again.")
		}
		waiting, cancel := context.WithTimeout(ctx, s.waitTimeout())
		defer cancel()
		waiting, fail := context.WithCancelCause(waiting)
		go func() { fail(s.keepMount(context.WithoutCancel(ctx), m.Name, mount)) }()
		err := kube.Retry(waiting, func() error { return share.Check(waiting, m.runner, mount.Node) })
		return reason.Mount.Wrap(cmp.Or(context.Cause(waiting), err), "Could not mount {path}", "path", mount.Node)
	})
}

func (c *Cluster) keepMount(ctx context.Context, node string, mount driver.Mount) error {
	if c.Env.DetachedMount != nil {
		return c.Env.DetachedMount(ctx, c.Profile.Name, node, mount)
	}
	// The start goes on changing its own profile.
	own, err := c.Env.Open(c.Profile.Name)
	if err != nil {
		return err
	}
	return own.Mount(ctx, node, share.Request{Mount: mount, Ready: func() {}})
}
