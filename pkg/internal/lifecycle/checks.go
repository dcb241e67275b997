package lifecycle

import (
	"cmp"
	"context"
	"sync"

	"devk/pkg/driver"
	"devk/pkg/internal/kit"
	"devk/pkg/internal/netcheck"
	"devk/pkg/internal/proxy"
	"devk/pkg/internal/ready"
	"devk/pkg/internal/reason"
)

// nodeProxy is the proxy settings of this start, as a node should have them.
func (c *Cluster) nodeProxy() proxy.Settings {
	p := c.Profile
	return c.Env.Proxy.ForNode([]string{".svc", "." + p.Kubernetes.DNSDomain}, p.Network, p.Kubernetes.PodCIDR, p.Kubernetes.ServiceCIDR)
}

// checkNode looks for what will not stop the cluster but will trouble its user.
func (c *Cluster) checkNode(ctx context.Context, runner driver.Runner) (problems []*reason.Error) {
	if c.Driver.Traits().SharesKernel {
		if problem := ready.CheckLimits(ctx, runner); problem != nil {
			problems = append(problems, problem)
		}
	}
	problem := netcheck.Registry(ctx, runner, netcheck.NewTarget(cmp.Or(c.Profile.Kubernetes.ImageRepository, kit.Registry), c.nodeProxy()))
	if problem == nil {
		return problems
	}
	if https := c.Env.Proxy.HTTPS; https.OnLoopback() {
		problem.WithFix("{name} is on this computer's loopback, which the node cannot reach. Make the proxy listen on {gateway} too, set {name} to that, and start again.",
			"name", https.Name, "gateway", c.Profile.Network.Addr().Next().String())
	}
	return append(problems, problem)
}

// checkBeside runs checkNode until finish is called, so that it never holds a start up.
func (c *Cluster) checkBeside(ctx context.Context, runner driver.Runner) (finish func()) {
	checkCtx, cancel := context.WithCancel(ctx)
	var problems []*reason.Error
	var check sync.WaitGroup
	check.Go(func() { problems = c.checkNode(checkCtx, runner) })
	return func() {
		cancel()
		check.Wait()
		for _, problem := range problems {
			if ctx.Err() == nil {
				c.Env.Report.Warn(problem)
			}
		}
	}
}
