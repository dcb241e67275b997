// Package byname serves a cluster's apps on this computer's loopback, under names that end in localhost.
// Browsers and curl resolve those by themselves, so that takes no root and no entry in a hosts file.
package byname

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"devk/pkg/internal/workload/services"
)

// isPrivate is true of the namespaces that get no name and no port: Kubernetes' own, which has devk's dashboard, and
// that of minikube's dashboard.
func isPrivate(namespace string) bool {
	return slices.Contains([]string{"kube-system", "kubernetes-dashboard"}, namespace)
}

func isLocal(host string) bool { return host == "localhost" || strings.HasSuffix(host, ".localhost") }

// backend is a server in the cluster, and how it is spoken to.
type backend struct {
	address netip.AddrPort
	tls     bool
	// http2 is true of a server that may speak nothing else.
	http2 bool
}

// ServiceKind is the Kind of a route to a Service.
const ServiceKind = "service"

// Route is a name, and where it leads.
type Route struct {
	// Host may begin with "*.", which stands for one label or more.
	Host string
	// Kind is service, ingress, httproute or grpcroute.
	Kind, Namespace, Name string
	// Port is set for a Service.
	Port corev1.ServicePort
	// forHTTP and forHTTPS take the requests that arrive with that scheme.
	forHTTP, forHTTPS backend
	// toPrivate is true of a route that has a backend in a private namespace.
	toPrivate bool
}

// Routes are all that a cluster has. A Service's port comes first under the name that is shown for it, and then under its others.
type Routes struct {
	All []Route
	// suffix ends the names of Services.
	suffix string
	byHost map[string]Route
	// withheld has the hosts of the private namespaces' Ingresses and routes. Their controller would serve them under anybody's wildcard.
	withheld []string
}

// Cluster is what the names of a cluster's apps depend on, besides its objects.
type Cluster struct {
	Name string
	// Node has the ports 80 and 443 of the controllers that name no address of their own.
	Node netip.Addr
}

func (c Cluster) routes(from objects) Routes {
	routes := Routes{suffix: "." + c.Name + ".localhost", byHost: map[string]Route{}}
	var all []Route
	for _, service := range from.services {
		all = append(all, routesOfService(service, routes.suffix)...)
	}
	for _, ingress := range from.ingresses {
		all = append(all, c.routesOfIngress(ingress)...)
	}
	for _, route := range from.routes {
		all = append(all, c.routesOfGatewayRoute(route, from.gateways)...)
	}
	for _, route := range all {
		if route.Kind != ServiceKind && route.Host != "" && (isPrivate(route.Namespace) || route.toPrivate) {
			routes.withheld = append(routes.withheld, route.Host)
		}
	}
	for _, route := range all {
		// A Service's name leads to no controller, so nothing can hide behind it.
		if isPrivate(route.Namespace) || !isLocal(route.Host) || route.Kind != ServiceKind && routes.isPrivateHost(route.Host) {
			continue
		}
		routes.All = append(routes.All, route)
		if _, taken := routes.byHost[route.Host]; !taken {
			routes.byHost[route.Host] = route
		}
	}
	return routes
}

// isPrivateHost is true of the name that a Service of a private namespace would have, and of those that are withheld.
func (r Routes) isPrivateHost(host string) bool {
	rest, ofService := strings.CutSuffix(host, r.suffix)
	return ofService && isPrivate(rest[strings.LastIndex(rest, ".")+1:]) ||
		slices.ContainsFunc(r.withheld, func(pattern string) bool { return covers(pattern, host) })
}

// find takes the very name before a wildcard, and a longer wildcard before a shorter one.
func (r Routes) find(host string) (Route, bool) {
	if route, found := r.byHost[host]; found || r.isPrivateHost(host) {
		return route, found
	}
	for _, rest, more := strings.Cut(host, "."); more; _, rest, more = strings.Cut(rest, ".") {
		if route, found := r.byHost["*."+rest]; found {
			return route, true
		}
	}
	return Route{}, false
}

// routesOfService gives the Service's own name to the port that is most likely a web server's. PORT.NAME leads to any of them.
func routesOfService(service corev1.Service, suffix string) (routes []Route) {
	ports := services.TCPPorts(service)
	if len(ports) == 0 || service.Namespace == "default" && service.Name == "kubernetes" {
		return nil
	}
	main := ports[max(0, slices.IndexFunc(ports, func(port corev1.ServicePort) bool {
		return port.Name == "http" || port.Name == "web" || port.Port == 80
	}))]
	own := service.Name + "." + service.Namespace + suffix
	for _, port := range ports {
		address, noClusterIP := services.Inside(service, port)
		if noClusterIP != nil {
			return nil
		}
		to := backendOf(address, port)
		add := func(host string) {
			routes = append(routes, Route{
				Host: host, Kind: ServiceKind, Namespace: service.Namespace, Name: service.Name, Port: port, forHTTP: to, forHTTPS: to,
			})
		}
		if port.Port == main.Port {
			add(own)
		}
		if port.Name != "" {
			add(port.Name + "." + own)
		}
		add(strconv.Itoa(int(port.Port)) + "." + own)
	}
	return routes
}

// backendOf goes by a port's appProtocol, or else by the first word of its name, or else by its number.
func backendOf(address netip.AddrPort, port corev1.ServicePort) backend {
	protocol, _, _ := strings.Cut(port.Name, "-")
	if port.AppProtocol != nil {
		protocol = strings.TrimPrefix(strings.ToLower(*port.AppProtocol), "kubernetes.io/")
	}
	switch protocol {
	case "https", "wss":
		return backend{address: address, tls: true}
	case "h2c":
		return backend{address: address, http2: true}
	case "http", "ws", "grpc":
		return backend{address: address}
	default:
		return backend{address: address, tls: port.Port == 443}
	}
}

func (c Cluster) routesOfIngress(ingress networkingv1.Ingress) (routes []Route) {
	var announced []string
	for _, entry := range ingress.Status.LoadBalancer.Ingress {
		announced = append(announced, entry.IP)
	}
	address := c.controllerAddress(announced)
	for _, rule := range ingress.Spec.Rules {
		if slices.ContainsFunc(routes, func(route Route) bool { return route.Host == rule.Host }) {
			continue
		}
		routes = append(routes, Route{
			Host: rule.Host, Kind: "ingress", Namespace: ingress.Namespace, Name: ingress.Name,
			forHTTP:  backend{address: netip.AddrPortFrom(address, 80)},
			forHTTPS: backend{address: netip.AddrPortFrom(address, 443), tls: true},
		})
	}
	return routes
}

// controllerAddress passes over the loopback, which is the tunnel's own entry in a status.
func (c Cluster) controllerAddress(announced []string) netip.Addr {
	for _, text := range announced {
		if address, err := netip.ParseAddr(text); err == nil && !address.IsLoopback() {
			return address
		}
	}
	return c.Node
}

// Shown lists each port of a Service once, and each name of another object.
func (r Routes) Shown() []Route {
	return slices.CompactFunc(slices.Clone(r.All), func(a, b Route) bool { return a.Kind == ServiceKind && a.PortKey() == b.PortKey() })
}

// PortKey names a Service's port in Settings.Plain.
func (r Route) PortKey() string {
	return r.Namespace + "/" + r.Name + ":" + strconv.Itoa(int(r.Port.Port))
}
