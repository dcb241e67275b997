package live

import (
	"context"
	"net/netip"
	"slices"
	"sync"

	"devk/pkg/config"
	"devk/pkg/internal/artifact/kit"
	"devk/pkg/internal/artifact/ociimage"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
	"devk/pkg/internal/workload/addons"
	"devk/pkg/internal/workload/images"
)

// Installer acts on the addons of the running cluster.
func (c *Cluster) Installer(client *kube.Client, nodes images.Nodes) addons.Installer {
	p := c.Profile
	pool := slices.DeleteFunc(state.ServiceAddresses(p.Network), func(address netip.Addr) bool {
		return address == p.VirtualIP || slices.ContainsFunc(p.Nodes, func(node state.Node) bool { return node.IP == address })
	})
	var podsV6 netip.Prefix
	if p.Kubernetes.DualStack {
		podsV6 = p.Kubernetes.PodCIDRv6
	}
	return addons.Installer{Client: client, Nodes: nodes, Enabled: p.EnabledAddons(), RecordsLock: new(sync.Mutex), Facts: addons.Facts{
		Node: p.Nodes[0].Name, NodeIP: p.Nodes[0].IP, Pool: pool, DNSDomain: p.Kubernetes.DNSDomain, RegistryPort: p.RegistryPort,
		PodCIDR: p.Kubernetes.PodCIDR, PodCIDRv6: podsV6, ServiceRanges: p.Kubernetes.ServiceRanges(), ForeignCNI: p.Kubernetes.ForeignCNI(),
		Bridged: p.Kubernetes.CNI == config.BridgeCNI, RegistryClients: c.registryClients(),
	}}
}

// FetchAddon returns an addon's images, and fetches those that the cache lacks.
func (c *Cluster) FetchAddon(ctx context.Context, addon addons.Addon) (fetched []ociimage.Image, err error) {
	store, err := c.Store()
	if err != nil {
		return nil, err
	}
	for _, wanted := range addon.Images {
		image, err := c.Supply(store).Ensure(ctx, wanted)
		if err != nil {
			return nil, err
		}
		fetched = append(fetched, image)
	}
	return fetched, nil
}

// CachedAddon returns an addon's images if the cache has them all.
func (c *Cluster) CachedAddon(addon addons.Addon) (cached []ociimage.Image, complete bool) {
	for _, wanted := range addon.Images {
		image, ok := c.Supply(c.Env.Cache("")).Cached(wanted)
		if !ok {
			return nil, false
		}
		cached = append(cached, image)
	}
	return cached, true
}

// withAddons adds the images of the default addons to a kit, so that nodes are born with them unpacked.
// Storage's are fetched only along with the kit itself. Policies are a matter of safety,
// so a new cluster tries to get their enforcer whenever the cache lacks it.
func (c *Cluster) withAddons(ctx context.Context, from *kit.Kit, fetched bool) (*kit.Kit, error) {
	p := c.Profile
	c.baked = map[string]bool{}
	// A volume refers to the image's layers by their order, so a newcomer goes last.
	for _, name := range []string{addons.Storage, addons.NetworkPolicy} {
		addon, err := addons.Find(name)
		if err != nil {
			return nil, err
		}
		if p.Addons[name] && (fetched || name == addons.NetworkPolicy && !p.Bootstrapped) {
			if _, err := c.FetchAddon(ctx, addon); err != nil {
				c.Env.Log.Debug("could not fetch an addon", "addon", name, "error", err)
			}
		}
		var cached []ociimage.Image
		cached, c.baked[name] = c.CachedAddon(addon)
		from.Manifest.Images = append(from.Manifest.Images, cached...)
	}
	return from, ctx.Err()
}

// EnableStep tells the user of an install, and waits until the addon works.
func (c *Cluster) EnableStep(ctx context.Context, installer addons.Installer, addon addons.Addon, install func() error) error {
	return AddonFailure(addon, c.Env.Report.Step("addon "+addon.Name, msg.New("Enabling the addon {name}", "name", addon.Name), func() error {
		if err := install(); err != nil {
			return err
		}
		return installer.Await(ctx, addon)
	}))
}

// AddonFailure gives an error that has no reason that of a failed addon.
func AddonFailure(addon addons.Addon, err error) error {
	return reason.AddonFailed.Wrap(err, "The addon {name} does not work", "name", addon.Name)
}

// Baked reports whether nodes that are made from the last kit are born with an addon's images.
func (c *Cluster) Baked(addon string) bool { return c.baked[addon] }
