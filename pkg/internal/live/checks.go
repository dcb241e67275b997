package live

import (
	"cmp"
	"context"
	"time"

	"devk/pkg/driver"
	"devk/pkg/internal/artifact/kit"
	"devk/pkg/internal/kube/ready"
	"devk/pkg/internal/network/netcheck"
	"devk/pkg/internal/network/proxy"
	"devk/pkg/internal/report/reason"
)

// leastCheckTime lets the checks finish even on a cluster that was running already.
const leastCheckTime = 700 * time.Millisecond

// CheckLimits warns if a kernel that nodes share has limits that are too low.
func (c *Cluster) CheckLimits(ctx context.Context, runner driver.Runner) *reason.Error {
	if !c.Driver.Traits().SharesKernel {
		return nil
	}
	return ready.CheckLimits(ctx, runner)
}

// RegistryTarget is what a node with these proxy settings has to reach in order to pull.
func (c *Cluster) RegistryTarget(node proxy.Settings) netcheck.Target {
	return netcheck.NewTarget(cmp.Or(c.Profile.Kubernetes.ImageRepository, kit.Registry), node)
}

// CheckRegistry says where a node's way to the registry is broken, if it is.
func (c *Cluster) CheckRegistry(ctx context.Context, runner driver.Runner, node proxy.Settings) *reason.Error {
	problem := netcheck.Registry(ctx, runner, c.RegistryTarget(node))
	if https := c.Env.Proxy.HTTPS; problem != nil && https.OnLoopback() && node.HTTPS.Value == "" && !c.Adopts() {
		return problem.WithFix("{name} is on this computer's loopback, which the node cannot reach. Make the proxy listen on {gateway} too, set {name} to that, and start again.",
			"name", https.Name, "gateway", c.Profile.Network.Addr().Next().String())
	}
	if relay := node.HTTPS.URL(); problem != nil && problem.ID == reason.NodeProxy && c.Profile.Routable && len(c.Profile.Relayed) > 0 && relay != nil {
		return problem.WithFix("Check that the proxy is running, and that this computer's firewall lets nodes in at {address}. With firewalld and kvm2: sudo firewall-cmd --zone=libvirt --add-port={port}/tcp",
			"address", relay.Host, "port", relay.Port())
	}
	return problem
}

// CheckBeside looks for what will not stop the cluster but will trouble its user.
// It looks only until finish is called, so that a dead network does not hold a start up.
func (c *Cluster) CheckBeside(ctx context.Context, runner driver.Runner, node proxy.Settings) (finish func()) {
	checkCtx, cancel := context.WithCancel(ctx)
	var problems []*reason.Error
	done, least := make(chan struct{}), time.After(leastCheckTime)
	go func() {
		defer close(done)
		problems = []*reason.Error{c.CheckLimits(checkCtx, runner), c.CheckRegistry(checkCtx, runner, node)}
	}()
	return func() {
		select {
		case <-done:
		case <-least:
		}
		cancel()
		<-done
		for _, problem := range problems {
			if problem != nil && ctx.Err() == nil {
				c.Env.Report.Warn(problem)
			}
		}
	}
}
