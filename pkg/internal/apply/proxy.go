package apply

import (
	"cmp"
	"context"
	"slices"

	"devk/pkg/internal/network/netcheck"
	"devk/pkg/internal/network/proxy"
	"devk/pkg/internal/node/provision"
	"devk/pkg/internal/plan"
	"devk/pkg/internal/report/reason"
)

// setProxy is the first action with all machines up, so it also notes what is now known of them.
func (r *Run) setProxy(ctx context.Context, action plan.SetProxy) (err error) {
	p := r.Profile
	r.host.Routable = r.ReachesNodes(r.host)
	p.Routable = r.routable(r.lead())
	for _, m := range r.members {
		m.Outdated = m.Outdated && !m.reconfigured
	}
	if err := r.placeImageServer(ctx); err != nil {
		return err
	}
	if action.Keep {
		if kept, err := r.keepPulling(ctx); kept || err != nil {
			return err
		}
		// Every node that could tell has been made anew, so this computer's settings are all there is.
		if r.logins, err = provision.RegistryLogins(ctx, p.RegistryLogins); err != nil {
			return err
		}
		p.Proxy = r.Env.Proxy.Redacted()
	}
	netcheck.Proxy(r.Env.Proxy, cmp.Or(p.VirtualIP, p.Nodes[0].IP), r.Env.Report)
	settings, err := r.NodeProxy(ctx, r.host)
	r.untestedProxy, r.pulling = &settings, []provision.Change{provision.Proxy(settings), provision.Trust(r.trusted), r.logins}
	return err
}

// keepPulling gives nodes that are new, or that may have slept through a start, what a control plane has.
func (r *Run) keepPulling(ctx context.Context) (kept bool, err error) {
	p := r.Profile
	if !slices.ContainsFunc(r.members, func(m *member) bool { return m.Active() && (m.booted || !m.Joined) }) {
		return true, nil
	}
	sources := r.where(func(m *member) bool { return m.ServesAPI() && !m.Fresh })
	if len(sources) == 0 {
		return false, nil
	}
	source := sources[max(0, slices.IndexFunc(sources, func(m *member) bool { return !m.booted }))]
	if r.pulling, err = provision.CurrentPulling(ctx, source.runner); err != nil || r.pulling == nil {
		return false, reason.Provision.Wrap(err, "Could not read the proxy settings of the node")
	}
	loopbacks := proxy.FromEnv(func(name string) string { return p.Proxy[name] }).Loopbacks()
	_, err = r.SetRelays(ctx, r.host, slices.Compact(slices.Sorted(slices.Values(slices.Concat(loopbacks, p.Relayed)))))
	return true, err
}
