package apply

import (
	"context"
	"slices"

	"devk/pkg/internal/artifact/ociimage"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/node/provision"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/parallel"
	"devk/pkg/internal/workload/addons"
	"devk/pkg/internal/workload/images"
	"devk/pkg/internal/workload/imageserver"
)

func (r *Run) imageStores(members []*member) images.Nodes {
	nodes := images.Nodes{Arch: r.Profile.Arch, Store: r.Env.Cache(r.trusted)}
	for _, m := range members {
		nodes.Runners = append(nodes.Runners, m.runner)
	}
	return nodes
}

// supplyImages gives new nodes what bundles have brought and the images of addons that run already,
// and gives any node what image commands have done in its absence.
func (r *Run) supplyImages(ctx context.Context) error {
	var wanted []ociimage.Image
	for _, name := range r.Profile.EnabledAddons() {
		if addon, known := addons.Lookup(name); known && !r.Baked(name) && r.Profile.Bootstrapped {
			cached, _ := r.CachedAddon(addon)
			wanted = append(wanted, cached...)
		}
	}
	isNew := func(m *member) bool { return m.Stays() && (m.Fresh || !m.Joined) }
	for batch := range slices.Chunk(r.where(isNew), parallel.Limit) {
		nodes := r.imageStores(batch)
		if err := r.LoadPreloads(ctx, nodes); err != nil {
			return err
		}
		if len(wanted) > 0 {
			if _, err := nodes.Load(ctx, images.FromCache(wanted...), ""); err != nil {
				return err
			}
		}
	}
	var present []images.Member
	for _, m := range r.where((*member).Stays) {
		present = append(present, images.Member{Name: m.Name, Runner: m.runner, New: isNew(m)})
		m.Fresh = false
	}
	if err := r.ImageLedger().CatchUp(ctx, r.imageStores(nil), present); err != nil && ctx.Err() == nil {
		r.Env.Report.Warn(reason.Of(err).WithFix("Load the image again."))
	}
	return ctx.Err()
}

// placeImageServer chooses where the server will be, so that nodes can be told before it runs.
func (r *Run) placeImageServer(ctx context.Context) (err error) {
	if !r.servesImages {
		return r.EndImageServer()
	}
	r.imageServer, err = r.PlaceImageServer(ctx, r.host, r.goal.TakesSettings)
	return r.withoutImageServer(err)
}

func (r *Run) serveImages(ctx context.Context) error {
	if r.imageServer == nil {
		return nil
	}
	return r.withoutImageServer(r.HostAgent().Keep(ctx, r.waitTimeout(), r.imageServer.Job(), r.imageServer.Check))
}

// hookPods has the API server tell the image server of new pods for as long as the cluster takes images from this computer.
func (r *Run) hookPods(ctx context.Context) error {
	wasHooked := r.goal.Saved != nil && r.goal.Saved.HostImages
	return r.withoutImageServer(kube.OutlastRestart(ctx, func() error {
		switch server := r.imageServer; {
		case r.Profile.HostImages && server != nil:
			return imageserver.HookPods(ctx, r.api, server.ForNodes, server.Token)
		case wasHooked && !r.Profile.HostImages:
			return imageserver.UnhookPods(ctx, r.api)
		default:
			return nil
		}
	}))
}

// withoutImageServer forgives a failure that costs only the cache.
func (r *Run) withoutImageServer(err error) error {
	if err != nil && !r.Profile.NeedsImageServer() {
		r.Env.Log.Warn("nodes pull without the cache", "error", err)
		return nil
	}
	return reason.Provision.Wrap(err, "Could not serve images to the nodes")
}

// registries tells a node where to look for images.
func (r *Run) registries(m *member) provision.Change {
	p := r.Profile
	var first, last []provision.Mirror
	if server := r.imageServer; server != nil {
		at := func(path string) string { return "http://" + server.ForNodes + path }
		if p.HostImages {
			first = append(first, provision.Mirror{URL: at(imageserver.HostPath(m.Name)), Token: server.Token})
		}
		if p.PullCacheBytes() > 0 {
			first = append(first, provision.Mirror{URL: at(imageserver.CachePath), Token: server.Token, PullOnly: true})
		}
		for _, scheme := range []string{"https", "http"} {
			if len(p.InsecureRanges()) > 0 {
				last = append(last, provision.Mirror{URL: at(imageserver.InsecurePath(scheme)), Token: server.Token, SkipVerify: true})
			}
		}
	}
	return provision.Registries(p.RegistryMirrors, p.InsecureHosts(), first, last)
}
