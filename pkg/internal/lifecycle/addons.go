package lifecycle

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"devk/pkg/internal/addons"
	"devk/pkg/internal/hostnet"
	"devk/pkg/internal/images"
	"devk/pkg/internal/kit"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/msg"
	"devk/pkg/internal/ociimage"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/reason"
)

func (c *Cluster) installer(client *kube.Client, nodes images.Nodes) addons.Installer {
	p := c.Profile
	pool := slices.DeleteFunc(hostnet.ServiceAddresses(p.Network), func(address netip.Addr) bool {
		return address == p.VirtualIP || slices.ContainsFunc(p.Nodes, func(node profile.Node) bool { return node.IP == address })
	})
	var podsV6 netip.Prefix
	if p.Kubernetes.DualStack {
		podsV6 = p.Kubernetes.PodCIDRv6
	}
	return addons.Installer{Client: client, Nodes: nodes, Facts: addons.Facts{
		Node: p.Nodes[0].Name, NodeIP: p.Nodes[0].IP, Pool: pool, DNSDomain: p.Kubernetes.DNSDomain, RegistryPort: p.RegistryPort,
		PodCIDR: p.Kubernetes.PodCIDR, PodCIDRv6: podsV6, ServiceRanges: p.Kubernetes.ServiceRanges(), ForeignCNI: p.Kubernetes.ForeignCNI(),
		Bridged: p.Kubernetes.CNI == profile.BridgeCNI, RegistryClients: c.registryClients(),
	}}
}

func (c *Cluster) fetchAddon(ctx context.Context, addon addons.Addon) (fetched []ociimage.Image, err error) {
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

func (c *Cluster) cachedAddon(addon addons.Addon) (cached []ociimage.Image, complete bool) {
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
			if _, err := c.fetchAddon(ctx, addon); err != nil {
				c.Env.Log.Debug("could not fetch an addon", "addon", name, "error", err)
			}
		}
		var cached []ociimage.Image
		cached, c.baked[name] = c.cachedAddon(addon)
		from.Manifest.Images = append(from.Manifest.Images, cached...)
	}
	return from, ctx.Err()
}

func (c *Cluster) enableStep(ctx context.Context, installer addons.Installer, addon addons.Addon, install func() error) error {
	return addonFailure(addon, c.Env.Report.Step("addon "+addon.Name, msg.New("Enabling the addon {name}", "name", addon.Name), func() error {
		if err := install(); err != nil {
			return err
		}
		return installer.Await(ctx, addon)
	}))
}

func addonFailure(addon addons.Addon, err error) error {
	return reason.AddonFailed.Wrap(err, "The addon {name} does not work", "name", addon.Name)
}

// AddonRequest is one run of `devk addons enable` or `disable`.
type AddonRequest struct {
	Enable bool
	// DeleteData is consent to lose data that goes with the objects that are removed.
	DeleteData bool
	Timeout    time.Duration
}

// SetAddon enables or disables an addon of a running cluster, and returns when that has taken effect.
func (e Env) SetAddon(ctx context.Context, name string, addon addons.Addon, request AddonRequest) error {
	enabled, consent := request.Enable, &consent{all: request.DeleteData}
	return e.Locked(ctx, name, func(c *Cluster) error {
		client, err := c.Client(ctx)
		if err != nil {
			return err
		}
		var cached []ociimage.Image
		if enabled {
			if err := addon.Check(); err != nil {
				return err
			}
			if cached, err = c.fetchAddon(ctx, addon); err != nil {
				return err
			}
		}
		held, err := addons.Installer{Client: client}.Losses(ctx, addon, enabled)
		if err != nil {
			return addonFailure(addon, err)
		}
		if err := consent.obtain(ctx, e, named(held)); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, request.Timeout)
		defer cancel()
		return c.WithImages(ctx, func(nodes images.Nodes) error {
			// Saved first, so that the next start does not undo what a failure left half done.
			c.Profile.SetAddon(addon.Name, enabled)
			if err := c.save(); err != nil {
				return err
			}
			installer := c.installer(client, nodes)
			installer.Allow = consent.allow
			if enabled {
				return c.enableStep(ctx, installer, addon, func() error { return installer.Install(ctx, addon, cached, false, true) })
			}
			err := e.Report.Step("addon "+addon.Name, msg.New("Disabling the addon {name}", "name", addon.Name), func() error { return installer.Uninstall(ctx, addon) })
			return reason.AddonFailed.Wrap(err, "Could not remove {name}", "name", addon.Name)
		})
	})
}
