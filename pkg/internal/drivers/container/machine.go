package container

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"strconv"

	"github.com/cenkalti/backoff/v4"
	"golang.org/x/sync/errgroup"

	"devk/pkg/driver"
	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/hostcmd"
)

const (
	nodePath    = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	stopSeconds = "30"
)

// Validate implements driver.Driver.
func (d *Driver) Validate(ctx context.Context, machine driver.Machine) error {
	group, ctx := errgroup.WithContext(ctx)
	for kind, name := range map[string]string{"container": machine.Name, "volume": machine.Name, "network": networkName(machine.Cluster)} {
		group.Go(func() error {
			_, _, err := d.inspectOwn(ctx, machine.Cluster, kind, name)
			return err
		})
	}
	return group.Wait()
}

// Create implements driver.Driver. A volume that has outlived its container is used again.
func (d *Driver) Create(ctx context.Context, machine driver.Machine, kit driver.Kit) error {
	image, _, err := d.image(ctx, kit)
	if err != nil {
		return err
	}
	if _, found, err := d.inspectOwn(ctx, machine.Cluster, "volume", machine.Name); err != nil {
		return err
	} else if !found {
		if err := d.run(ctx, "volume", "create", "--label="+label(machine.Cluster), machine.Name); err != nil {
			return err
		}
	}
	err = d.run(ctx, slices.Concat(
		[]string{
			"create", "--pull=never", "--name=" + machine.Name, "--hostname=" + machine.Name, "--label=" + label(machine.Cluster),
			"--network=" + networkName(machine.Cluster), "--ip=" + machine.IP.String(),
			"--cgroupns=private", "--tmpfs=/run:exec", "--tmpfs=/tmp:exec", "--volume=" + machine.Name + ":/var" + d.engine.volumeOptions,
			// systemd writes to a console only if there is one, and halts on this signal.
			"--tty", "--stop-signal=SIGRTMIN+3", "--env=container=" + d.engine.Program,
		},
		d.engine.runFlags, privilegeFlags(image.label(privilegedLabel) != "false"), limitFlags(machine.CPUs, machine.MemoryMiB), publishFlags(machine), mountFlags(machine),
		[]string{imageName(kit), scripts + "container-init"},
	)...)
	if says(err, "is already in use") {
		_, _, err = d.inspectOwn(ctx, machine.Cluster, "container", machine.Name)
	}
	return err
}

func limitFlags(cpus, memoryMiB int) []string {
	var flags []string
	if cpus > 0 {
		flags = append(flags, "--cpus="+strconv.Itoa(cpus))
	}
	if memoryMiB > 0 {
		flags = append(flags, fmt.Sprintf("--memory=%dm", memoryMiB), fmt.Sprintf("--memory-swap=%dm", memoryMiB))
	}
	return flags
}

func mountFlags(machine driver.Machine) []string {
	var flags []string
	// IPVS and some pod networks look there. Off Linux the engine is in a VM, which has the folder.
	if _, err := os.Stat("/lib/modules"); err == nil || runtime.GOOS != "linux" {
		flags = append(flags, "--volume=/lib/modules:/lib/modules:ro")
	}
	for _, mount := range machine.Mounts {
		flags = append(flags, hostcmd.BindFlag(mount.Host, mount.Node, mount.ReadOnly))
	}
	return flags
}

func publishFlags(machine driver.Machine) []string {
	ports := machine.Ports
	if machine.APIPort != 0 {
		ports = append([]driver.Port{{HostIP: machine.ListenAddress, NodePort: machine.APIPort, Protocol: "tcp"}}, ports...)
	}
	var flags []string
	for _, port := range ports {
		hostPort := ""
		if port.HostPort != 0 {
			hostPort = strconv.Itoa(int(port.HostPort))
		}
		flags = append(flags, fmt.Sprintf("--publish=%s:%d/%s", net.JoinHostPort(port.HostIP.String(), hostPort), port.NodePort, port.Protocol))
	}
	return flags
}

// Start implements driver.Driver.
func (d *Driver) Start(ctx context.Context, machine driver.Machine) error {
	container, found, err := d.inspectOwn(ctx, machine.Cluster, "container", machine.Name)
	if err != nil {
		return err
	}
	if !found {
		return reason.NotFound.New("The node {name} does not exist", "name", machine.Name)
	}
	switch stateOf(container) {
	case driver.Paused:
		err = d.run(ctx, "unpause", machine.Name)
	case driver.Stopped:
		if err = d.run(ctx, "start", machine.Name); isAbsent(err) {
			if err = d.reconnect(ctx, machine); err == nil {
				err = d.run(ctx, "start", machine.Name)
			}
		}
	}
	if err != nil {
		return err
	}
	return d.updateLimits(ctx, machine, container)
}

func (d *Driver) updateLimits(ctx context.Context, machine driver.Machine, container inspected) error {
	hasCPUs, hasMemory := int(container.HostConfig.NanoCpus/1e9), int(container.HostConfig.Memory>>20)
	cpus, memory := machine.CPUs, machine.MemoryMiB
	if cpus == 0 && hasCPUs != 0 || memory == 0 && hasMemory != 0 {
		// Engines can raise a limit but not remove it.
		host, err := d.Probe(ctx)
		if err != nil {
			return err
		}
		cpus, memory = cmp.Or(cpus, host.CPUs), cmp.Or(memory, host.MemoryMiB)
	}
	if cpus == hasCPUs && memory == hasMemory {
		return nil
	}
	return d.run(ctx, slices.Concat([]string{"update"}, limitFlags(cpus, memory), []string{machine.Name})...)
}

func stateOf(container inspected) driver.State {
	switch container.State.Status {
	case "running":
		return driver.Running
	case "paused":
		return driver.Paused
	default:
		return driver.Stopped
	}
}

// settled waits for the end of a removal, which the engine carries on with after its client was killed.
func (d *Driver) settled(ctx context.Context, machine driver.Machine) (container inspected, found bool, err error) {
	err = backoff.Retry(func() error {
		container, found, err = d.inspectOwn(ctx, machine.Cluster, "container", machine.Name)
		if found && container.State.Status == "removing" {
			return reason.DriverFailed.New("{engine} is still removing the node {name}", "engine", d.engine.Program, "name", machine.Name)
		}
		return backoff.Permanent(err)
	}, removalPatience(ctx))
	return container, found && err == nil, err
}

// Inspect implements driver.Driver.
func (d *Driver) Inspect(ctx context.Context, machine driver.Machine) (driver.Status, error) {
	container, found, err := d.settled(ctx, machine)
	if !found {
		return driver.Status{State: driver.Missing}, err
	}
	status := driver.Status{State: stateOf(container)}
	if bindings := container.NetworkSettings.Ports[fmt.Sprintf("%d/tcp", machine.APIPort)]; status.State == driver.Running && len(bindings) > 0 {
		host, err := netip.ParseAddr(bindings[0].HostIP)
		if err != nil || host.IsUnspecified() {
			host = hostnet.Loopback()
		}
		status.APIAddress = net.JoinHostPort(host.String(), bindings[0].HostPort)
	}
	return status, nil
}

// Stop implements driver.Driver.
func (d *Driver) Stop(ctx context.Context, machine driver.Machine) error {
	if running, err := d.wake(ctx, machine); err != nil || !running {
		return err
	}
	return unlessAbsent(d.run(ctx, "stop", "-t", stopSeconds, machine.Name))
}

// Kill implements driver.Driver.
func (d *Driver) Kill(ctx context.Context, machine driver.Machine) error {
	if running, err := d.wake(ctx, machine); err != nil || !running {
		return err
	}
	return d.thawed(ctx, machine.Name, func() error { return unlessAbsent(d.run(ctx, "stop", "-t", "0", machine.Name)) })
}

// wake lets a container that the engine has paused take signals again.
func (d *Driver) wake(ctx context.Context, machine driver.Machine) (running bool, err error) {
	status, err := d.Inspect(ctx, machine)
	if err == nil && status.State == driver.Paused {
		return true, unlessAbsent(d.run(ctx, "unpause", machine.Name))
	}
	return status.State == driver.Running, err
}

// Remove implements driver.Driver.
func (d *Driver) Remove(ctx context.Context, machine driver.Machine) error {
	for _, kind := range []string{"container", "volume"} {
		_, found, err := d.inspectOwn(ctx, machine.Cluster, kind, machine.Name)
		if found {
			err = d.remove(ctx, kind, machine.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Console implements driver.Driver.
func (d *Driver) Console(ctx context.Context, machine driver.Machine, out io.Writer) error {
	logs := d.process(ctx, "logs", "--tail=200", machine.Name)
	logs.Stdout, logs.Stderr = out, out
	if err := logs.Run(); err != nil {
		return fmt.Errorf("reading the console of %s: %w", machine.Name, err)
	}
	return nil
}
