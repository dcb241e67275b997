package byname

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
)

// These types have the fields of Gateway API that decide where a name leads.

type metadata struct{ Namespace, Name string }

type gateway struct {
	Metadata metadata
	Spec     struct{ Listeners []listener }
	Status   struct{ Addresses []struct{ Value string } }
}

type listener struct {
	Name, Hostname, Protocol string
	Port                     uint16
}

// gatewayRoute is an HTTPRoute or a GRPCRoute.
type gatewayRoute struct {
	Kind     string
	Metadata metadata
	Spec     struct {
		Hostnames  []string
		ParentRefs []parent
		Rules      []struct{ BackendRefs []metadata }
	}
}

type parent struct {
	Kind, Namespace, Name, SectionName string
	Port                               uint16
}

func (p parent) takes(l listener) bool {
	return (l.Protocol == "HTTP" || l.Protocol == "HTTPS") && cmp.Or(p.SectionName, l.Name) == l.Name && cmp.Or(p.Port, l.Port) == l.Port
}

func (r gatewayRoute) leadsToPrivate() bool {
	for _, rule := range r.Spec.Rules {
		if slices.ContainsFunc(rule.BackendRefs, func(to metadata) bool { return isPrivate(to.Namespace) }) {
			return true
		}
	}
	return false
}

// hostsOn lists the names that both a route and a listener allow.
func (r gatewayRoute) hostsOn(l listener) (hosts []string) {
	if len(r.Spec.Hostnames) == 0 {
		return []string{l.Hostname}
	}
	for _, host := range r.Spec.Hostnames {
		if covers(l.Hostname, host) {
			hosts = append(hosts, host)
		} else if covers(host, l.Hostname) {
			hosts = append(hosts, l.Hostname)
		}
	}
	return hosts
}

func covers(pattern, host string) bool {
	suffix, isWildcard := strings.CutPrefix(pattern, "*")
	return pattern == "" || pattern == host || isWildcard && strings.HasSuffix(host, suffix)
}

// routesOfGatewayRoute leads a request to a listener of its own scheme if there is one, and else to any.
func (c Cluster) routesOfGatewayRoute(route gatewayRoute, gateways []gateway) (routes []Route) {
	add := func(host string, to backend) {
		at := slices.IndexFunc(routes, func(other Route) bool { return other.Host == host })
		switch {
		case at < 0:
			routes = append(routes, Route{
				Host: host, Kind: strings.ToLower(route.Kind), Namespace: route.Metadata.Namespace, Name: route.Metadata.Name,
				forHTTP: to, forHTTPS: to, toPrivate: route.leadsToPrivate(),
			})
		case to.tls && !routes[at].forHTTPS.tls:
			routes[at].forHTTPS = to
		case !to.tls && routes[at].forHTTP.tls:
			routes[at].forHTTP = to
		}
	}
	for _, ref := range route.Spec.ParentRefs {
		wanted := metadata{cmp.Or(ref.Namespace, route.Metadata.Namespace), ref.Name}
		at := slices.IndexFunc(gateways, func(g gateway) bool { return g.Metadata == wanted })
		if at < 0 || cmp.Or(ref.Kind, "Gateway") != "Gateway" {
			continue
		}
		var announced []string
		for _, address := range gateways[at].Status.Addresses {
			announced = append(announced, address.Value)
		}
		for _, l := range slices.DeleteFunc(slices.Clone(gateways[at].Spec.Listeners), func(l listener) bool { return !ref.takes(l) }) {
			for _, host := range route.hostsOn(l) {
				add(host, backend{address: netip.AddrPortFrom(c.controllerAddress(announced), l.Port), tls: l.Protocol == "HTTPS"})
			}
		}
	}
	return routes
}
