package live

import (
	"cmp"
	"context"
	"time"

	"devk/pkg/driver"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/workload/share"
)

// Keeper runs what nodes still need of this computer once their start
// is over. Each method calls the one of Cluster by that name, and returns why it ended.
type Keeper interface {
	Mount(ctx context.Context, cluster, node string, mount driver.Mount) error
	Relay(ctx context.Context, cluster, address string) error
	ServeImages(ctx context.Context, cluster string) error
	ForwardRegistry(ctx context.Context, cluster string) error
}

// Background returns the Keeper, or one that works in this process if there is none.
func (e Env) Background() Keeper {
	if e.Keeper != nil {
		return e.Keeper
	}
	return thisProcess{e}
}

// thisProcess opens the cluster anew, since a start goes on changing its own.
type thisProcess struct{ env Env }

func (p thisProcess) Mount(ctx context.Context, cluster, node string, mount driver.Mount) error {
	c, err := p.env.Open(cluster)
	if err != nil {
		return err
	}
	return c.Mount(ctx, node, share.Request{Mount: mount, Ready: func() {}})
}

func (p thisProcess) Relay(ctx context.Context, cluster, address string) error {
	c, err := p.env.Open(cluster)
	if err != nil {
		return err
	}
	return c.Relay(ctx, address)
}

func (p thisProcess) ServeImages(ctx context.Context, cluster string) error {
	c, err := p.env.Open(cluster)
	if err != nil {
		return err
	}
	return c.ServeImages(ctx)
}

func (p thisProcess) ForwardRegistry(ctx context.Context, cluster string) error {
	c, err := p.env.Open(cluster)
	if err != nil {
		return err
	}
	return c.ForwardRegistry(ctx)
}

// Keep leaves serve running unless check passes already, and returns once it does.
func Keep(ctx context.Context, timeout time.Duration, check, serve func(context.Context) error) error {
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if check(waiting) == nil {
		return nil
	}
	waiting, fail := context.WithCancelCause(waiting)
	go func() { fail(serve(context.WithoutCancel(ctx))) }()
	err := kube.Retry(waiting, func() error { return check(waiting) })
	return cmp.Or(context.Cause(waiting), err)
}

// EndWhen calls end as soon as over is true, unless ctx ends first.
func EndWhen(ctx context.Context, over func() bool, end func()) {
	for tick := time.Tick(time.Second); !over(); {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
	end()
}
