package lifecycle

import (
	"cmp"
	"context"
	"slices"

	"devk/pkg/internal/netcheck"
	"devk/pkg/internal/provision"
	"devk/pkg/internal/proxy"
	"devk/pkg/internal/reason"
)

// preparePulling settles the proxy, the trusted CAs and the logins that nodes pull images with.
func (s *start) preparePulling(ctx context.Context) (err error) {
	p := s.Profile
	if s.request.KeepSettings {
		if kept, err := s.keepPulling(ctx); kept || err != nil {
			return err
		}
		// Every node that could tell has been made anew, so this computer's settings are all there is.
		if s.logins, err = provision.RegistryLogins(ctx, p.RegistryLogins); err != nil {
			return err
		}
		p.Proxy = s.Env.Proxy.Redacted()
	}
	netcheck.Proxy(s.Env.Proxy, cmp.Or(p.VirtualIP, p.Nodes[0].IP), s.Env.Report)
	s.proxy, err = s.nodeProxy(ctx, s.host)
	s.pulling = []provision.Change{provision.Proxy(s.proxy), provision.Trust(s.trusted), s.logins}
	return err
}

// keepPulling gives nodes that are new, or that may have slept through a start, what a control plane has.
func (s *start) keepPulling(ctx context.Context) (kept bool, err error) {
	p := s.Profile
	if !slices.ContainsFunc(s.members, func(m *member) bool { return m.active() && (m.booted || !m.Joined) }) {
		s.checked = true
		return true, nil
	}
	sources := s.where(func(m *member) bool { return m.servesAPI() && !m.fresh })
	if len(sources) == 0 {
		return false, nil
	}
	source := sources[max(0, slices.IndexFunc(sources, func(m *member) bool { return !m.booted }))]
	if s.pulling, err = provision.CurrentPulling(ctx, source.runner); err != nil || s.pulling == nil {
		return false, reason.Provision.Wrap(err, "Could not read the proxy settings of the node")
	}
	s.checked = true
	loopbacks := proxy.FromEnv(func(name string) string { return p.Proxy[name] }).Loopbacks()
	_, err = s.relay(ctx, s.host, slices.Compact(slices.Sorted(slices.Values(slices.Concat(loopbacks, p.Relayed)))))
	return true, err
}
