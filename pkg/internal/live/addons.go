package live

import (
	"bytes"
	"context"
	"net/netip"
	"sync"

	"devk/pkg/config"
	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/artifact/extras"
	"devk/pkg/internal/artifact/kit"
	"devk/pkg/internal/artifact/ociimage"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
	"devk/pkg/internal/workload/addons"
	"devk/pkg/internal/workload/images"
	"devk/pkg/internal/workload/setup"
)

// Addons gets the images of a cluster's addons, and makes their installer.
type Addons struct {
	env      Env
	profile  *state.Profile
	registry Registry
}

// Addons returns the part of the cluster that supplies its addons.
func (c *Cluster) Addons() Addons {
	return Addons{env: c.Env, profile: c.Profile, registry: c.Registry()}
}

// Installer acts on the addons of the running cluster.
func (a Addons) Installer(client *kube.Client, nodes images.Nodes) addons.Installer {
	return addons.Installer{
		Client: client, Nodes: nodes, Enabled: a.profile.EnabledAddons(), RecordsLock: new(sync.Mutex),
		Facts: a.facts(), Published: a.readPublished,
	}
}

func (a Addons) facts() addons.Facts {
	p := a.profile
	var podsV6 netip.Prefix
	if p.Kubernetes.DualStack {
		podsV6 = p.Kubernetes.PodCIDRv6
	}
	return addons.Facts{
		Node: p.Nodes[0].Name, NodeIP: p.Nodes[0].IP, DNSDomain: p.Kubernetes.DNSDomain, RegistryPort: p.RegistryPort,
		PodCIDR: p.Kubernetes.PodCIDR, PodCIDRv6: podsV6,
		Bridged: p.Kubernetes.CNI == config.BridgeCNI, RegistryClients: a.registry.clients(),
		Ingress: p.Addons[state.IngressAddon], Gateway: p.Addons[state.GatewayAddon],
	}
}

// readPublished is addons.Installer.Published.
func (a Addons) readPublished(addon addons.Addon) ([]byte, error) {
	manifests, takes := addon.Published(a.profile.Kubernetes.DualStack)
	if !takes {
		return nil, nil
	}
	store := a.env.Cache("")
	blob, cached := a.env.Supply(a.profile, store).CachedManifests(manifests)
	if !cached {
		return nil, reason.CacheDamaged.New("A file is missing from the cache")
	}
	var text bytes.Buffer
	err := store.CopyTo(&text, blob)
	return text.Bytes(), err
}

// Fetch returns an addon's images. It fetches those that the cache lacks, and the addon's published manifests.
func (a Addons) Fetch(ctx context.Context, addon addons.Addon) (fetched []ociimage.Image, err error) {
	store, err := a.env.CacheFor(a.profile.Spec)
	if err != nil {
		return nil, err
	}
	if manifests, takes := addon.Published(a.profile.Kubernetes.DualStack); takes {
		if err := a.env.Supply(a.profile, store).EnsureManifests(ctx, manifests, setup.RenderChart); err != nil {
			return nil, err
		}
	}
	for _, wanted := range addon.Images {
		image, err := a.env.Supply(a.profile, store).Ensure(ctx, wanted)
		if err != nil {
			return nil, err
		}
		fetched = append(fetched, image)
	}
	return fetched, nil
}

// Cached returns an addon's images if the cache has them all, and the addon's published manifests too.
func (a Addons) Cached(addon addons.Addon) (cached []ociimage.Image, complete bool) {
	if manifests, takes := addon.Published(a.profile.Kubernetes.DualStack); takes {
		if _, ok := a.env.Supply(a.profile, a.env.Cache("")).CachedManifests(manifests); !ok {
			return nil, false
		}
	}
	for _, wanted := range addon.Images {
		image, ok := a.env.Supply(a.profile, a.env.Cache("")).Cached(wanted)
		if !ok {
			return nil, false
		}
		cached = append(cached, image)
	}
	return cached, true
}

// addToKit adds the storage addon's images to a kit, so that nodes are born with them unpacked.
// It names the addons whose images it has added. The images are fetched only along with the kit itself.
func (a Addons) addToKit(ctx context.Context, from *kit.Kit, fetched bool) (baked []string, _ error) {
	addon, err := addons.Find(addons.Storage)
	if err != nil {
		return nil, err
	}
	if a.profile.Addons[addon.Name] && fetched {
		if _, err := a.Fetch(ctx, addon); err != nil {
			a.env.Log.Debug("could not fetch an addon", "addon", addon.Name, "error", err)
		}
	}
	// A volume refers to the image's layers by their order, so these go last.
	if cached, complete := a.Cached(addon); complete {
		from.Manifest.Images, baked = append(from.Manifest.Images, cached...), []string{addon.Name}
	}
	return baked, ctx.Err()
}

// AddonFailure gives an error that has no reason that of a failed addon.
func AddonFailure(addon addons.Addon, err error) error {
	return reason.AddonFailed.Wrap(err, "The addon {name} does not work", "name", addon.Name)
}

// Supply is where the addons and tools of a profile come from.
func (e Env) Supply(p *state.Profile, store *cache.Cache) extras.Supply {
	// The version was checked when it was saved.
	request, _ := e.kitRequest(p, p.Kubernetes.Version)
	return extras.Supply{
		Store: store, Arch: p.Arch, Source: kit.Source(p.Kit), Mirror: request.ImageRepository, HubMirrors: request.HubMirrors,
		SourceOfMore: func(ctx context.Context) kit.Source { return request.SourceOfMore(ctx, store, kit.Source(p.Kit)) },
	}
}
