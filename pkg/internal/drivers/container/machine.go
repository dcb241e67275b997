package container

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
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
	own := map[string]string{"container": machine.Name, "volume": machine.Name}
	if machine.Cluster.Network == "" {
		own["network"] = networkName(machine.Cluster)
	}
	for kind, name := range own {
		group.Go(func() error {
			_, _, err := d.cli.inspectOwn(ctx, machine.Cluster, kind, name)
			return err
		})
	}
	return group.Wait()
}

// Create implements driver.Driver. A volume that has outlived its container is used again, and so are files that Reconfigure has saved.
func (d *Driver) Create(ctx context.Context, machine driver.Machine, kit driver.Kit) error {
	name := imageName(kit)
	shared, found, err := d.shared.find(ctx, kit)
	if !found {
		return cmp.Or[error](err, reason.NotFound.New("The node image {name} does not exist", "name", name).
			WithFix("Run the command again."))
	}
	if _, found, err := d.cli.inspectOwn(ctx, machine.Cluster, "volume", machine.Name); err != nil {
		return err
	} else if !found {
		if err := d.cli.run(ctx, "volume", "create", "--label="+label(machine.Cluster), machine.Name); err != nil {
			return err
		}
	} else if _, found, err := d.cli.inspectOwn(ctx, machine.Cluster, "image", savedImage(machine)); err != nil {
		return err
	} else if found {
		name = savedImage(machine)
	}
	return d.cli.createContainer(ctx, machine, name, shared, 0)
}

// HasDisk implements driver.DiskKeeper.
func (d *Driver) HasDisk(ctx context.Context, machine driver.Machine) (bool, error) {
	_, found, err := d.cli.inspectOwn(ctx, machine.Cluster, "volume", machine.Name)
	return found, err
}

// createContainer publishes the API server at apiPort, if that is free.
func (c *client) createContainer(ctx context.Context, machine driver.Machine, image string, model inspected, apiPort uint16) error {
	flags := []string{
		"create", "--pull=never", "--name=" + machine.Name, "--hostname=" + machine.Name,
		"--label=" + label(machine.Cluster), "--network=" + networkName(machine.Cluster),
		"--cgroupns=private", "--tmpfs=/run:exec", "--tmpfs=/tmp:exec", c.volumeFlag(machine.Name, "/var", "rw"),
		// systemd writes to a console only if there is one, and halts on this signal.
		"--tty", "--stop-signal=SIGRTMIN+3", "--env=container=" + c.engine.Program,
	}
	for _, domain := range machine.DNSSearch {
		flags = append(flags, "--dns-search="+domain)
	}
	for _, key := range slices.Sorted(maps.Keys(machine.Labels)) {
		flags = append(flags, "--label="+key+"="+machine.Labels[key])
	}
	for _, variable := range machine.Env {
		flags = append(flags, "--env="+variable)
	}
	flags = append(flags, "--restart="+restartPolicy(machine))
	create := func(address netip.Addr) error {
		return c.run(ctx, slices.Concat(
			flags, addressFlags(address), c.engine.runFlags, c.labelFlags(model), limitFlags(machine.CPUs, machine.MemoryMiB),
			publishFlags(ctx, machine, apiPort), mountFlags(machine), []string{image, scripts + "container-init"},
		)...)
	}
	err := create(machine.IP)
	if refusesAddresses(err) {
		err = create(netip.Addr{})
	}
	if says(err, "is already in use") {
		_, _, err = c.inspectOwn(ctx, machine.Cluster, "container", machine.Name)
	}
	return err
}

// restartPolicy is not kind's on-failure. systemd halts with a code that is a failure, so that would bring a stopped node back too.
func restartPolicy(machine driver.Machine) string {
	if machine.AutoRestart {
		return "unless-stopped"
	}
	return "no"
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
		flag := hostcmd.BindFlag(mount.Host, mount.Node, mount.ReadOnly)
		if mount.Propagation != "" {
			flag += ",bind-propagation=" + mount.Propagation
		}
		flags = append(flags, flag)
	}
	return flags
}

// Start implements driver.Driver.
func (d *Driver) Start(ctx context.Context, machine driver.Machine) error {
	container, found, err := d.cli.inspectOwn(ctx, machine.Cluster, "container", machine.Name)
	if err != nil {
		return err
	}
	if !found {
		return reason.NotFound.New("The node {name} does not exist", "name", machine.Name)
	}
	if policy := restartPolicy(machine); d.cli.engine.hasDaemon && policy != cmp.Or(container.HostConfig.RestartPolicy.Name, "no") {
		if err := d.cli.run(ctx, "update", "--restart="+policy, machine.Name); err != nil {
			return err
		}
	}
	switch stateOf(container) {
	case driver.Paused:
		err = d.cli.run(ctx, "unpause", machine.Name)
	case driver.Stopped:
		err = d.boot(ctx, machine, container)
	}
	if err != nil {
		return err
	}
	return d.updateLimits(ctx, machine, container)
}

// boot moves the API server if its port has been taken since the container last ran.
func (d *Driver) boot(ctx context.Context, machine driver.Machine, container inspected) error {
	err, port := d.networks.startAtAddress(ctx, machine, container), chosenAPIPort(machine, container)
	if err == nil || port == 0 || namesAPIPort(machine) || hostnet.FreePort(ctx, machine.ListenAddress, port) == port {
		return err
	}
	if err := d.Reconfigure(ctx, machine); err != nil {
		return err
	}
	if container, _, err = d.cli.inspect(ctx, "container", machine.Name); err != nil {
		return err
	}
	return d.networks.startAtAddress(ctx, machine, container)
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
	return d.cli.run(ctx, slices.Concat([]string{"update"}, limitFlags(cpus, memory), []string{machine.Name})...)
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
func (c *client) settled(ctx context.Context, machine driver.Machine) (container inspected, found bool, err error) {
	err = backoff.Retry(func() error {
		container, found, err = c.inspectOwn(ctx, machine.Cluster, "container", machine.Name)
		if found && container.State.Status == "removing" {
			return reason.DriverFailed.New("{engine} is still removing the node {name}", "engine", c.engine.Program, "name", machine.Name)
		}
		return backoff.Permanent(err)
	}, removalPatience(ctx))
	return container, found && err == nil, err
}

// Inspect implements driver.Driver.
func (d *Driver) Inspect(ctx context.Context, machine driver.Machine) (driver.Status, error) {
	container, found, err := d.cli.settled(ctx, machine)
	if !found {
		return driver.Status{State: driver.Missing}, err
	}
	status := driver.Status{State: stateOf(container)}
	// A container that is stopped has no address.
	status.IP, _ = netip.ParseAddr(container.NetworkSettings.Networks[networkName(machine.Cluster)].IPAddress)
	if bindings := container.NetworkSettings.Ports[fmt.Sprintf("%d/tcp", machine.APIPort)]; status.State == driver.Running &&
		len(bindings) > 0 {
		host := bindings[0].HostIP
		if address, invalid := netip.ParseAddr(host); invalid != nil || address.IsUnspecified() {
			if host, err = d.cli.anyAddress(ctx); err != nil {
				return driver.Status{}, err
			}
		}
		status.APIAddress = net.JoinHostPort(host, bindings[0].HostPort)
	}
	return status, nil
}

// Stop implements driver.Driver.
func (d *Driver) Stop(ctx context.Context, machine driver.Machine) error {
	if running, err := d.wake(ctx, machine); err != nil || !running {
		return err
	}
	return unlessAbsent(d.cli.run(ctx, "stop", "-t", stopSeconds, machine.Name))
}

// Kill implements driver.Driver.
func (d *Driver) Kill(ctx context.Context, machine driver.Machine) error {
	if running, err := d.wake(ctx, machine); err != nil || !running {
		return err
	}
	return d.cli.thawed(ctx, machine.Name, func() error { return unlessAbsent(d.cli.run(ctx, "stop", "-t", "0", machine.Name)) })
}

// Freeze implements driver.Freezer.
func (d *Driver) Freeze(ctx context.Context, machine driver.Machine) error {
	return d.move(ctx, machine, driver.Running, "pause")
}

// Thaw implements driver.Freezer.
func (d *Driver) Thaw(ctx context.Context, machine driver.Machine) error {
	return d.move(ctx, machine, driver.Paused, "unpause")
}

func (d *Driver) move(ctx context.Context, machine driver.Machine, from driver.State, command string) error {
	status, err := d.Inspect(ctx, machine)
	if err != nil {
		return err
	}
	if status.State != from {
		return fmt.Errorf("the node %s is %s, not %s", machine.Name, status.State, from)
	}
	return d.cli.run(ctx, command, machine.Name)
}

// wake lets a container that the engine has paused take signals again.
func (d *Driver) wake(ctx context.Context, machine driver.Machine) (running bool, err error) {
	container, found, err := d.cli.settled(ctx, machine)
	if found && stateOf(container) == driver.Paused {
		return true, unlessAbsent(d.cli.run(ctx, "unpause", machine.Name))
	}
	// One that cannot boot is started again and again, until it is stopped.
	return found && (stateOf(container) == driver.Running || container.State.Status == "restarting"), err
}

// Remove implements driver.Driver.
func (d *Driver) Remove(ctx context.Context, machine driver.Machine) error {
	for _, object := range []struct{ kind, name string }{
		{"container", machine.Name}, {"image", savedImage(machine)}, {"volume", machine.Name},
	} {
		_, found, err := d.cli.inspectOwn(ctx, machine.Cluster, object.kind, object.name)
		if found {
			err = d.cli.remove(ctx, object.kind, object.name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Console implements driver.Driver.
func (d *Driver) Console(ctx context.Context, machine driver.Machine, out io.Writer) error {
	logs := d.cli.process(ctx, "logs", "--tail=200", machine.Name)
	logs.Stdout, logs.Stderr = out, out
	if err := logs.Run(); err != nil {
		return fmt.Errorf("reading the console of %s: %w", machine.Name, err)
	}
	return nil
}
