package cluster

import (
	"context"

	"devk/pkg/internal/apply"
	"devk/pkg/internal/ops"
)

// Dashboard serves the dashboard on a port of the loopback, or on any for zero, until done is called.
// It enables the addon if the cluster lacks it. Whoever has the URL is an administrator of the cluster.
func (s Services) Dashboard(ctx context.Context, port uint16) (url string, done func(), _ error) {
	served, err := ops.OpenDashboard(ctx, s.env, s.name, ops.DashboardRequest{Port: port, Timeout: apply.DefaultWaitTimeout})
	if err != nil {
		return "", nil, s.env.Filter.Error(err)
	}
	return served.URL, served.Close, nil
}
