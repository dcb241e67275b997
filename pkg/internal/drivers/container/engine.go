// Package container runs nodes as Docker or Podman containers. It speaks through
// the engine's own CLI, so DOCKER_HOST, contexts and connections choose a new cluster's engine.
package container

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"devk/pkg/driver"
	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/hostcmd"
)

// Engine is how one engine differs from the other.
type Engine struct {
	Program       string
	runFlags      []string
	removeFlags   []string
	copyFlags     []string
	volumeOptions string
	mtuOption     string
	hasContexts   bool
	// hasDaemon is true if something brings containers back after a reboot, and can be told later which ones.
	hasDaemon bool
	// showsWantedAddress is true if the description of a stopped container has the address that it asks for.
	showsWantedAddress bool
	// isolatesNetworks is true if containers on one network cannot reach those on another.
	isolatesNetworks bool
	// selectors are the variables that decide which engine the CLI speaks to.
	selectors []string
	// hostName leads to the host's loopback from an engine that runs in a desktop VM.
	hostName  string
	startFix  msg.Template
	accessFix msg.Template
}

// Docker describes the Docker engine.
func Docker() Engine {
	return Engine{
		Program: "docker",
		// The daemon's settings could put an init before systemd, or remap users, which bars --privileged.
		runFlags:           append([]string{"--init=false", "--userns=host"}, withoutProxies()...),
		mtuOption:          "com.docker.network.driver.mtu",
		hasContexts:        true,
		hasDaemon:          true,
		isolatesNetworks:   true,
		showsWantedAddress: true,
		selectors:          []string{dockerHost, dockerContext, "DOCKER_TLS", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"},
		hostName:           "host.docker.internal",
		startFix: "Start Docker Desktop, or run: sudo systemctl start docker. " +
			"If it is running, check DOCKER_HOST and: docker context show",
		accessFix: "Run: sudo usermod -aG docker $USER, then log in again.",
	}
}

// withoutProxies keeps the proxies of Docker's config.json, and their passwords, out of nodes and their image.
func withoutProxies() (flags []string) {
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "ALL_PROXY", "NO_PROXY"} {
		flags = append(flags, "--env="+name+"=", "--env="+strings.ToLower(name)+"=")
	}
	return flags
}

// Podman describes the Podman engine.
func Podman() Engine {
	return Engine{
		Program: "podman",
		// Podman would pass on proxy variables, cap processes, and ask for limits that it may not be allowed.
		runFlags:      []string{"--init=false", "--http-proxy=false", "--pids-limit=-1", "--ulimit=host"},
		removeFlags:   []string{"--time=0"},
		copyFlags:     []string{"--archive=false"},
		volumeOptions: ",suid,exec,dev",
		mtuOption:     "mtu",
		selectors:     []string{podmanHost, podmanConnection, "CONTAINER_SSHKEY", "CONTAINERS_STORAGE_CONF"},
		hostName:      "host.containers.internal",
		startFix:      "Run: podman machine start. On Linux, put right what this reports: podman info",
		accessFix:     "Put right what this reports: podman info",
	}
}

// Driver implements driver.Driver.
type Driver struct {
	cli      *client
	networks networks
	shared   *sharedVolumes
}

// client runs the engine's CLI, and gives reasons to its failures.
type client struct {
	engine Engine
	store  *cache.Cache
	// location is nil for a client that follows the environment.
	location *driver.Location
	// active saves asking for Docker's context twice during one start.
	active atomic.Pointer[contextEntry]
}

// New returns a driver for the engine.
func New(engine Engine, store *cache.Cache) *Driver {
	cli := &client{engine: engine, store: store}
	return &Driver{cli: cli, networks: networks{cli}, shared: &sharedVolumes{cli: cli, volumes: map[string]inspected{}}}
}

// Traits implements driver.Driver.
func (d *Driver) Traits() driver.Traits {
	return driver.Traits{
		SharesKernel: true, JoinsNetworks: true, SharedGateway: !d.cli.engine.isolatesNetworks,
		RestartsMachines: d.cli.engine.hasDaemon,
		FirstSubnet:      netip.MustParsePrefix("192.168.49.0/24"),
	}
}

func (c *client) command(args ...string) hostcmd.Command {
	// Nodes have the engine's own architecture.
	command := hostcmd.Command{Args: slices.Concat([]string{c.engine.Program}, args), Unset: []string{"DOCKER_DEFAULT_PLATFORM"}}
	if c.location != nil {
		command.Unset = append(command.Unset, c.engine.selectors...)
		for name, value := range c.location.Variables {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	return command
}

// process is for a call whose input and output are the caller's.
func (c *client) process(ctx context.Context, args ...string) *exec.Cmd {
	process := exec.CommandContext(ctx, c.engine.Program, args...)
	process.Env = c.command().Environ()
	return process
}

func (c *client) output(ctx context.Context, args ...string) (string, error) {
	output, err := c.command(args...).Output(ctx, c.store.Log)
	return output, c.explain(err)
}

func (c *client) run(ctx context.Context, args ...string) error {
	_, err := c.output(ctx, args...)
	return err
}

// explain gives a reason to the faults that any call can meet.
func (c *client) explain(err error) error {
	name := c.engine.Program
	switch {
	case err == nil:
		return nil
	case errors.Is(err, exec.ErrNotFound):
		return reason.ProviderMissing.New("{engine} is not installed", "engine", name)
	case says(err, "permission denied while trying to connect"):
		return reason.ProviderPermission.New("This user may not use {engine}", "engine", name).Because(err).WithFix(c.engine.accessFix)
	case errors.Is(err, context.DeadlineExceeded),
		says(err, "cannot connect to", "error during connect", "failed to connect to the docker api", "unable to connect to podman"):
		return c.notRunning(err)
	case says(err, "no space left on device"):
		return reason.DiskFull.New("The disk of {engine} is full", "engine", name).Because(err).
			WithFix("See what takes the space with: {engine} system df", "engine", name)
	case says(err, "address already in use", "port is already allocated", "ports are not available"):
		return reason.PortTaken.New("{engine} cannot publish a port", "engine", name).Because(err)
	default:
		return reason.DriverFailed.Wrap(err, "{engine} refused a request", "engine", name)
	}
}

func (c *client) notRunning(err error) error {
	return reason.ProviderStopped.New("{engine} does not answer", "engine", c.engine.Program).Because(err).WithFix(c.engine.startFix)
}

// says reports whether the engine's complaint has one of the phrases.
func says(err error, phrases ...string) bool {
	failure, ok := errors.AsType[*hostcmd.Error](err)
	return ok && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(strings.ToLower(failure.Stderr), phrase) })
}

// isAbsent knows the engines' own words. A shell on the way to a remote engine also says "not found".
func isAbsent(err error) bool {
	failure, ok := errors.AsType[*hostcmd.Error](err)
	return ok && regexp.MustCompile(`(?i)no such (container|object|network|volume|image)|image not known|network (\S+ )?not found`).
		MatchString(failure.Stderr)
}

func unlessAbsent(err error) error {
	if isAbsent(err) {
		return nil
	}
	return err
}

// inspected has the fields that devk reads, of any kind of object in either engine.
type inspected struct {
	Name   string
	Labels map[string]string
	Image  string
	// Options are a network's.
	Options map[string]string
	Config  struct {
		Labels        map[string]string
		CreateCommand []string
	}
	State struct{ Status string }

	HostConfig struct {
		NanoCpus, Memory int64
		PortBindings     bindings
		RestartPolicy    struct{ Name string }
	}
	NetworkSettings struct {
		Ports    bindings
		Networks map[string]struct {
			IPAddress  string
			IPAMConfig struct{ IPv4Address string }
		}
	}

	IPAM       struct{ Config []struct{ Subnet string } }
	Subnets    []struct{ Subnet string }
	Containers map[string]struct{ Name, IPv4Address string }
}

// bindings are by the container's port, as in 8443/tcp.
type bindings map[string][]struct{ HostIP, HostPort string }

func (o inspected) label(key string) string {
	if value, ok := o.Labels[key]; ok {
		return value
	}
	return o.Config.Labels[key]
}

func (c *client) inspect(ctx context.Context, kind, name string) (object inspected, found bool, err error) {
	output, err := c.output(ctx, kind, "inspect", name)
	// Where no volume has the name, Podman answers for those whose names begin with it.
	if isAbsent(err) || says(err, "more than one result for volume name") {
		return object, false, nil
	}
	if err != nil {
		return object, false, err
	}
	var objects []inspected
	if err := json.Unmarshal([]byte(output), &objects); err != nil {
		return object, false, fmt.Errorf("reading what %s says of the %s %s: %w", c.engine.Program, kind, name, err)
	}
	if len(objects) == 0 || kind == "container" && objects[0].State.Status == "" || kind == "volume" && objects[0].Name == "" {
		return object, false, reason.DriverFailed.New("devk does not understand what {engine} says of the {kind} {name}",
			"engine", c.engine.Program, "kind", kind, "name", name)
	}
	if kind == "volume" && objects[0].Name != name {
		return object, false, nil
	}
	return objects[0], true, nil
}
