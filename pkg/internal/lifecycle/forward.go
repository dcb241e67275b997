package lifecycle

import (
	"context"
	"errors"
	"net/netip"
	"path/filepath"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"devk/pkg/driver"
	"devk/pkg/internal/addons"
	"devk/pkg/internal/files"
	"devk/pkg/internal/hostnet"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/services"
)

// Reach says how this computer gets to the first node's ports.
func (c *Cluster) Reach(ctx context.Context) (services.Reach, error) {
	host, err := c.Driver.Probe(ctx)
	return services.Reach{NodeIP: c.Profile.Nodes[0].IP, Routable: host.Routable, Published: c.Profile.PublishedPorts()}, err
}

// WithForwarder runs work with a way into the cluster's network.
func (c *Cluster) WithForwarder(ctx context.Context, work func(*kube.Client, services.Forwarder) error) error {
	client, err := c.Client(ctx)
	if err != nil {
		return err
	}
	return c.OnNode(ctx, "", func(runner driver.Runner) error {
		return work(client, services.Forwarder{Runner: runner, Log: c.Env.Log})
	})
}

func (c *Cluster) lockPath(job string) string {
	return filepath.Join(c.Env.Profiles.Home, "locks", c.Profile.Name+"."+job)
}

// Tunnel forwards LoadBalancer Services until ctx ends. A second tunnel waits for the first.
func (c *Cluster) Tunnel(ctx context.Context, address netip.Addr) error {
	return c.WithForwarder(ctx, func(client *kube.Client, forwarder services.Forwarder) error {
		unlock, err := files.Lock(ctx, c.lockPath("tunnel"), "devk tunnel", c.Env.Report)
		if err != nil {
			return err
		}
		defer unlock()
		c.Env.Report.Info("This lasts until you press Ctrl-C")
		return (&services.Tunnel{Forwarder: forwarder, Client: client, Address: address, Report: c.Env.Report}).Run(ctx)
	})
}

// RegistryAddress is the registry addon's on this computer.
func (c *Cluster) RegistryAddress() netip.AddrPort {
	return netip.AddrPortFrom(hostnet.Loopback(), c.Profile.RegistryPort)
}

func (c *Cluster) lockRegistry(ctx context.Context, patience time.Duration) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return files.Lock(ctx, c.lockPath("registry-"+strconv.Itoa(int(c.Profile.RegistryPort))), addons.Registry, nil)
}

// RegistryNeedsForwarding reports whether neither the driver nor a ForwardRegistry serves RegistryAddress.
func (c *Cluster) RegistryNeedsForwarding(ctx context.Context) bool {
	if c.Profile.PublishedRegistry == c.Profile.RegistryPort {
		return false
	}
	unlock, err := c.lockRegistry(ctx, 0)
	if err == nil {
		unlock()
	}
	return err == nil
}

// ForwardRegistry serves RegistryAddress for a machine that was made without that
// port. It returns when the cluster stops, or the addon is disabled or changed.
func (c *Cluster) ForwardRegistry(ctx context.Context) error {
	unlock, err := c.lockRegistry(ctx, time.Second)
	if err != nil {
		return err
	}
	defer unlock()
	return c.WithForwarder(ctx, func(client *kube.Client, forwarder services.Forwarder) error {
		forward, err := forwarder.Listen(ctx, c.RegistryAddress(), netip.AddrPortFrom(c.Profile.Nodes[0].IP, addons.RegistryNodePort))
		if err != nil {
			return err
		}
		defer forward.Close()
		record := addons.Addon{Name: addons.Registry}.RecordName()
		return client.Follow(ctx, addons.Records, "metadata.name="+record, func() error {
			if now, err := c.Env.Open(c.Profile.Name); err != nil || now.Profile.RegistryPort != c.Profile.RegistryPort {
				return errors.Join(errors.New("the registry has moved"), err)
			}
			_, err := kube.Get[corev1.ConfigMap](ctx, client, addons.Records+"/"+record)
			return err
		})
	})
}
