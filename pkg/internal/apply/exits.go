package apply

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"devk/pkg/driver"
	"devk/pkg/internal/live"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/hostcmd"
	"devk/pkg/internal/sys/parallel"
)

// exits finds the machines that have stopped by themselves.
type exits struct {
	roster *roster
	nodes  live.Nodes
}

// blame replaces a failure with the better explanation that a machine has stopped, if one has.
func (e exits) blame(ctx context.Context, failure error) error {
	if failure == nil || ctx.Err() != nil {
		return failure
	}
	return cmp.Or(parallel.Each(ctx, e.roster.where((*member).Active), func(ctx context.Context, m *member) error {
		machine := e.nodes.Machine(*m.Node)
		if status, err := e.nodes.Driver().Inspect(ctx, machine); err == nil && status.State == driver.Stopped {
			return explainExit(ctx, e.nodes.Driver(), machine)
		}
		return nil
	}), failure)
}

// explainExit gives the end of a stopped machine's console as the cause of the failure.
func explainExit(ctx context.Context, provider driver.Driver, machine driver.Machine) error {
	var console bytes.Buffer
	cause := provider.Console(ctx, machine, &console)
	if cause == nil {
		cause = errors.New(hostcmd.Tail(console.String()))
	}
	// An engine would go on restarting it.
	cause = errors.Join(cause, provider.Kill(ctx, machine))
	return reason.Provision.New("The node {name} stopped while it was starting", "name", machine.Name).Because(cause)
}
