package ops

import (
	"context"
	"time"

	"devk/pkg/internal/live"
	"devk/pkg/internal/workload/addons"
	"devk/pkg/internal/workload/dashboard"
)

// DashboardRequest is one run of `devk dashboard`.
type DashboardRequest struct {
	// Port is on the loopback, and zero for any.
	Port    uint16
	Timeout time.Duration
}

// OpenDashboard enables the dashboard addon if the cluster lacks it, waits until it works, and serves it until Close.
func OpenDashboard(ctx context.Context, env live.Env, name string, request DashboardRequest) (*dashboard.Server, error) {
	c, err := env.Open(name)
	if err != nil {
		return nil, err
	}
	// A port that is taken is refused before anything is installed.
	listener, err := dashboard.Listen(ctx, request.Port)
	if err != nil {
		return nil, err
	}
	if err := ensureDashboard(ctx, c, request.Timeout); err != nil {
		_ = listener.Close()
		return nil, err
	}
	login := &dashboard.Login{Connect: c.API().Client}
	forwarder, end := c.Forwarder()
	return dashboard.Serve(ctx, listener, dashboard.Backend{Access: login.Current, Dial: forwarder.Dial, End: end, Log: env.Log}), nil
}

// ensureDashboard asks the cluster and not the profile, since a restore may have taken the addon's objects away.
func ensureDashboard(ctx context.Context, c *live.Cluster, timeout time.Duration) error {
	client, err := c.API().Client(ctx)
	if err != nil {
		return err
	}
	installed, err := dashboard.IsInstalled(ctx, client)
	if err != nil {
		return err
	}
	if !installed {
		addon, _ := addons.Lookup(addons.Dashboard)
		return SetAddon(ctx, c.Env, c.Profile.Name, addon, AddonRequest{Enable: true, Timeout: timeout})
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return dashboard.Await(ctx, client)
}
