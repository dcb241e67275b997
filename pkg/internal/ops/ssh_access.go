package ops

import (
	"context"
	"errors"
	"net/netip"
	"path/filepath"
	"strings"

	"devk/pkg/driver"
	"devk/pkg/internal/live"
	"devk/pkg/internal/network/openssh"
	"devk/pkg/internal/node/agent"
	"devk/pkg/internal/report/reason"
)

// SSHAccess says how to log in to the named node, or the first. A container gets an SSH server when this is first asked of it.
func SSHAccess(ctx context.Context, env live.Env, name, nodeName string) (*driver.SSHAccess, error) {
	c, err := env.Open(name)
	if err != nil {
		return nil, err
	}
	_, status, err := c.Nodes().Running(ctx, nodeName)
	if err != nil || status.SSH != nil {
		return status.SSH, err
	}
	if !c.Driver.Traits().SharesKernel || c.Nodes().Adopts() {
		return nil, reason.DriverUnknown.New("Nodes of the {driver} driver run no SSH server", "driver", c.Profile.Driver).
			WithFix("Run: {command}", "command", "devk ssh -p "+name)
	}
	var access *driver.SSHAccess
	err = env.Locked(ctx, name, func(c *live.Cluster) (err error) {
		access, err = serveSSH(ctx, c, nodeName)
		return err
	})
	return access, err
}

func serveSSH(ctx context.Context, c *live.Cluster, nodeName string) (*driver.SSHAccess, error) {
	node, err := c.Profile.Node(nodeName)
	if err != nil {
		return nil, err
	}
	keyFile := filepath.Join(c.Dir(), "ssh", "id_ed25519")
	_, authorized, keyErr := openssh.EnsureKey(keyFile)
	hostKey, shown, hostErr := openssh.EnsureKey(filepath.Join(c.Dir(), "ssh", "host_key_"+node.Name))
	if err := errors.Join(keyErr, hostErr); err != nil {
		return nil, err
	}
	if err := c.Nodes().OnNode(ctx, node.Name, func(runner driver.Runner) error {
		if err := agent.ServeSSH(ctx, runner, hostKey, authorized); err != nil {
			return reason.Provision.New("Could not start an SSH server on {name}", "name", node.Name).Because(err).
				WithFix("A start gives the node this devk's agent. Run: {command}", "command", "devk start -p "+c.Profile.Name)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	if !c.Profile.Routable {
		c.Env.Report.Info("This computer has no route to the node. To reach its SSH server, publish it: {command}",
			"command", "devk start -p "+c.Profile.Name+" --ports=+2222:22")
	}
	address := netip.AddrPortFrom(node.IP, 22).String()
	return &driver.SSHAccess{Address: address, User: "root", KeyFile: keyFile, HostKey: strings.TrimSpace(string(shown))}, nil
}
