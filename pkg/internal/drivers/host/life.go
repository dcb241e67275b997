package host

import (
	"context"
	_ "embed"
	"errors"
	"io"
	"strings"

	"golang.org/x/sync/errgroup"

	"devk/pkg/driver"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/hostcmd"
	"devk/pkg/internal/sys/shell"
)

var (
	//go:embed common.sh
	commonScript string
	//go:embed claim.sh
	claimScript string
	//go:embed firewall.sh
	firewallScript string
	//go:embed remove.sh
	removeScript string
)

const maxAtOnce = 16

//go:embed import.sh
var importScript string

func script(parts ...string) string {
	return shell.Vars("state", stateDir) + commonScript + strings.Join(parts, "\n")
}

func removal() string { return script(shell.Blocks(), firewallScript, removeScript) }

// Create implements driver.Driver. The host has the list of all that will change before any of it does.
func (d *Driver) Create(ctx context.Context, machine driver.Machine, kit driver.Kit) error {
	return d.on(ctx, machine, func(s *session) error {
		state, claimed, err := s.ownState(ctx, machine)
		if err != nil || state != driver.Missing {
			return err
		}
		if claimed {
			if err := s.remove(ctx); err != nil {
				return err
			}
		}
		// The host may have changed while the kit was fetched.
		f, err := s.facts(ctx, d.prefix)
		if err != nil {
			return err
		}
		found := f.problems(machine, d.prefix)
		found.add(f.arch() != kit.Arch(), "It is {arch}, and the cluster is {wanted}",
			"Choose hosts of one architecture.", "arch", f.machine, "wanted", kit.Arch())
		if err := s.refuse(f, found); err != nil {
			return err
		}
		if err := d.transport.remember(ctx, machine); err != nil {
			return err
		}
		prefix, _ := f.prefix(d.prefix)
		return reason.Provision.Wrap(s.install(ctx, machine, kit, layout{prefix}), "Could not install Kubernetes on {host}", "host", s.name)
	})
}

func (s *session) install(ctx context.Context, machine driver.Machine, kit driver.Kit, l layout) error {
	// The copy is for a host whose cluster's profile is lost.
	byHand := "set -euo pipefail\nexport LC_ALL=C PATH=" + searchPath + "\n{\n" + removal() + "\nexit\n}"
	variables := shell.Vars("owner", claimFor(machine).String(),
		"paths", strings.Join(l.paths(), " "), "programs", ownDir(l.prefix)+"/bin", "removal", byHand)
	if _, err := shell.Output(ctx, s, script(variables, firewallScript, claimScript)); err != nil {
		return err
	}
	send := func(write func(io.Writer) error, receiver string) error {
		return hostcmd.Feed(write, func(in io.Reader) error { return shell.Pipe(ctx, s, in, nil, shell.Args(script(receiver))...) })
	}
	if err := send(func(out io.Writer) error { return l.write(out, kit) }, unpackScript); err != nil {
		return err
	}
	return send(kit.WriteImages, shell.Vars("containerd", containerdDir)+importScript)
}

// Start implements driver.Driver. The node also starts when the host boots, until Stop.
func (d *Driver) Start(ctx context.Context, machine driver.Machine) error {
	return d.on(ctx, machine, func(s *session) error {
		state, _, err := s.ownState(ctx, machine)
		if err != nil {
			return err
		}
		if state == driver.Missing {
			return reason.NotFound.New("The node {name} does not exist", "name", machine.Name)
		}
		if err := d.transport.remember(ctx, machine); err != nil {
			return err
		}
		_, err = shell.Output(ctx, s, script(startScript))
		return reason.Provision.Wrap(err, "Could not start Kubernetes on {host}", "host", s.name)
	})
}

// Stop implements driver.Driver. The host itself stays up.
func (d *Driver) Stop(ctx context.Context, machine driver.Machine) error {
	return d.halt(ctx, machine, "gently")
}

// Kill implements driver.Driver. Pods get no time to save their data.
func (d *Driver) Kill(ctx context.Context, machine driver.Machine) error {
	return d.halt(ctx, machine, "now")
}

func (d *Driver) halt(ctx context.Context, machine driver.Machine, how string) error {
	return d.on(ctx, machine, func(s *session) error {
		state, _, err := s.ownState(ctx, machine)
		if err != nil || state == driver.Missing {
			return err
		}
		_, err = shell.Output(ctx, s, script("lock", "halt_node "+how))
		return reason.Provision.Wrap(err, "Could not stop Kubernetes on {host}", "host", s.name)
	})
}

// Remove implements driver.Driver. A host that is another node is left alone.
func (d *Driver) Remove(ctx context.Context, machine driver.Machine) error {
	return d.on(ctx, machine, func(s *session) error {
		_, found, err := s.state(ctx)
		if err == nil && found == claimFor(machine) {
			err = s.remove(ctx)
		}
		if err != nil {
			return err
		}
		return d.transport.forget(machine)
	})
}

func (s *session) remove(ctx context.Context) error {
	_, err := shell.Output(ctx, s, removal())
	return reason.HostCleanup.Wrap(err, "Could not remove Kubernetes from {host}", "host", s.name)
}

// RemoveCluster implements driver.Driver. It finds the hosts that a damaged profile no longer names.
func (d *Driver) RemoveCluster(ctx context.Context, cluster driver.Cluster) error {
	machines, err := d.transport.remembered(cluster)
	if err != nil {
		return err
	}
	failures := make([]error, len(machines))
	var group errgroup.Group
	group.SetLimit(maxAtOnce)
	for i, machine := range machines {
		group.Go(func() error {
			// A host that is gone for good must not keep the profile alive.
			if failures[i] = d.Remove(ctx, machine); reason.SSHUnreachable.Is(failures[i]) {
				d.store.Report.Warn(reason.Of(failures[i]).
					WithFix("If the host comes back, run on it: {command}", "command", "sudo bash "+stateDir+"/remove"))
				failures[i] = nil
			}
			return nil
		})
	}
	return errors.Join(group.Wait(), errors.Join(failures...))
}

//go:embed unpack.sh
var unpackScript string

//go:embed start.sh
var startScript string
