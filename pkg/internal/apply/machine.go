package apply

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"

	"devk/pkg/driver"
	"devk/pkg/internal/hostagent"
	"devk/pkg/internal/network/netcheck"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/hostcmd"
	"devk/pkg/internal/sys/parallel"
	"devk/pkg/internal/workload/share"
)

// startMachine leaves a machine running and connected, with its folders shared.
func (r *Run) startMachine(ctx context.Context, m *member, create bool) error {
	return r.Env.Report.Step(r.Label("node", m.Name), r.nodeMessage(m), func() error {
		if err := r.boot(ctx, m, create); err != nil {
			return err
		}
		if err := r.connect(ctx, m); err != nil {
			return err
		}
		return r.shareFolders(ctx, m)
	})
}

// reconfigureMachine leaves the node marked as outdated, so that a crash before the next save repeats this.
func (r *Run) reconfigureMachine(ctx context.Context, m *member) error {
	message := msg.New("Giving the node {name} its new ports and mounts", "name", m.Name)
	if err := r.Env.Report.Step(r.Label("reconfigure", m.Name), message, func() error {
		if err := r.makeMountFolders(m); err != nil {
			return err
		}
		r.StopPods(ctx, *m.Node, nil)
		if err := r.HostAgent().Drop(ctx, func(job hostagent.Job) bool { return job.Node == m.Name }); err != nil {
			return err
		}
		machine := r.Machine(*m.Node)
		err := r.Driver.Stop(ctx, machine)
		if reconfigurer, can := r.Driver.(driver.Reconfigurer); can && err == nil {
			return reconfigurer.Reconfigure(ctx, machine)
		}
		return err
	}); err != nil {
		return err
	}
	m.Status.State, m.reconfigured = driver.Stopped, true
	return r.startMachine(ctx, m, false)
}

// makeMountFolders makes those that are missing, as kind does.
func (r *Run) makeMountFolders(m *member) error {
	for _, mount := range r.Profile.MountsOf(*m.Node) {
		if _, err := os.Lstat(mount.Host); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		r.Env.Report.Info("Making the folder {path}, which is missing, to mount it", "path", mount.Host)
		if err := os.MkdirAll(mount.Host, 0o755); err != nil {
			return reason.Mount.New("{path} is not a folder", "path", mount.Host).Because(err).WithFix("Check the path.")
		}
	}
	return nil
}

func (r *Run) nodeMessage(m *member) msg.Message {
	pairs := []string{"name", m.Name, "driver", r.Profile.Driver}
	switch m.Status.State {
	case driver.Missing:
		return msg.New("Creating the node {name} on {driver}", pairs...)
	case driver.Running:
		return msg.New("Checking the node {name} on {driver}", pairs...)
	default:
		return msg.New("Starting the node {name} on {driver}", pairs...)
	}
}

func (r *Run) boot(ctx context.Context, m *member, create bool) (err error) {
	report, machine := r.Env.Report, r.Machine(*m.Node)
	if m.booted = m.Status.State != driver.Running; create {
		if err := r.makeMountFolders(m); err != nil {
			return err
		}
		if err := report.Span(r.Label("create", m.Name), func() error { return r.Driver.Create(ctx, machine, r.kits[m.BornWith]) }); err != nil {
			return err
		}
	}
	if err := report.Span(r.Label("boot", m.Name), func() error { return r.Driver.Start(ctx, machine) }); err != nil {
		return err
	}
	if m.Status, err = r.Driver.Inspect(ctx, machine); err != nil {
		return err
	}
	if m.Status.State != driver.Running {
		return r.explainExit(ctx, machine)
	}
	// A host that exists already has answered by now, perhaps through a bastion.
	if m.Status.SSH == nil || r.goal.Force || r.Adopts() {
		return nil
	}
	patience := netcheck.DefaultSSHPatience()
	patience.Total = r.host.Stretch(patience.Total) + r.host.SlowBoot
	return report.Span(r.Label("SSH port", m.Name), func() error { return netcheck.SSH(ctx, m.Status.SSH.Address, patience) })
}

// blameExit replaces a failure with the better explanation that a machine has stopped, if one has.
func (r *Run) blameExit(ctx context.Context, failure error) error {
	if failure == nil || ctx.Err() != nil {
		return failure
	}
	return cmp.Or(parallel.Each(ctx, r.where((*member).Active), func(ctx context.Context, m *member) error {
		machine := r.Machine(*m.Node)
		if status, err := r.Driver.Inspect(ctx, machine); err == nil && status.State == driver.Stopped {
			return r.explainExit(ctx, machine)
		}
		return nil
	}), failure)
}

func (r *Run) explainExit(ctx context.Context, machine driver.Machine) error {
	var console bytes.Buffer
	cause := r.Driver.Console(ctx, machine, &console)
	if cause == nil {
		cause = errors.New(hostcmd.Tail(console.String()))
	}
	return reason.Provision.New("The node {name} stopped while it was starting", "name", machine.Name).Because(cause)
}

// shareFolders gives a virtual machine the spec's mounts, which a container has from its engine.
// They go over SSH, since virtiofs and 9p each work with only some hypervisors and hosts.
func (r *Run) shareFolders(ctx context.Context, m *member) error {
	if r.Driver.Traits().SharesKernel {
		return nil
	}
	return parallel.Each(ctx, r.Profile.MountsOf(*m.Node), func(ctx context.Context, mount driver.Mount) error {
		if _, err := os.Stat(mount.Host); err != nil {
			return reason.Mount.New("{path} is not a folder", "path", mount.Host).Because(err).WithFix("Make the folder again.")
		}
		job := hostagent.Job{Kind: hostagent.Mount, Node: m.Name, Mount: mount}
		err := r.HostAgent().Keep(ctx, r.waitTimeout(), job,
			func(ctx context.Context) error { return share.Check(ctx, m.runner, mount.Node) })
		return reason.Mount.Wrap(err, "Could not mount {path}", "path", mount.Node)
	})
}
