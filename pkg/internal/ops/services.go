package ops

import (
	"context"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/live"
	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/workload/services"
)

// Service is one of the cluster's, with the addresses at which this computer reaches its TCP ports.
type Service struct {
	Namespace, Name string
	Endpoints       []Endpoint
}

// Endpoint is an address that leads to a port of a Service. A port may have several, or none.
type Endpoint struct {
	Port    corev1.ServicePort
	Address netip.AddrPort
	// Host is set if the address is a tunnel's, which serves only requests for that name.
	Host string
}

// ListServices returns the Services of a namespace, or of all for an empty one, with the addresses that need no forwarding.
// While a tunnel is on, those include the tunnel's, and the Ingresses and routes that it serves follow as KIND/NAME.
func ListServices(ctx context.Context, env live.Env, name, namespace string) (all []Service, _ error) {
	c, err := env.Open(name)
	if err != nil {
		return nil, err
	}
	client, err := c.API().Client(ctx)
	if err != nil {
		return nil, err
	}
	listed, err := services.List(ctx, client, namespace)
	if err != nil {
		return nil, err
	}
	tunnel, err := readTunnelled(ctx, c, client)
	if err != nil {
		return nil, err
	}
	reach, err := c.Nodes().Reach(ctx)
	for _, service := range listed {
		found := Service{Namespace: service.Namespace, Name: service.Name}
		for _, port := range services.TCPPorts(service) {
			addresses := reach.Balanced(service, port)
			if address, direct := reach.Direct(port); direct {
				addresses = slices.Insert(addresses, 0, address)
			}
			for _, address := range addresses {
				found.Endpoints = append(found.Endpoints, Endpoint{Port: port, Address: address})
			}
			found.Endpoints = append(found.Endpoints, tunnel.endpoints(found, port.Port)...)
		}
		all = append(all, found)
	}
	return append(all, tunnel.others(namespace)...), err
}

// ServiceRequest names the Services to open.
type ServiceRequest struct {
	Namespace string
	// Names is empty for every Service of the namespace that leads to pods.
	Names []string
	// Patience is how long the Services get to have a ready pod.
	Patience time.Duration
}

// OpenedServices have one address for each TCP port, which holds until Close.
type OpenedServices struct {
	Services []Service
	forwards []*services.Forward
	// forwarder is nil until a port needs it, and end frees it.
	forwarder *services.Forwarder
	end       func()
}

// Forwards reports whether an address depends on this process.
func (o *OpenedServices) Forwards() bool { return len(o.forwards) > 0 }

// Close frees the forwarded ports, and ends their connections.
func (o *OpenedServices) Close() {
	for _, forward := range o.forwards {
		forward.Close()
	}
	if o.forwarder != nil {
		o.end()
	}
	o.forwards, o.forwarder = nil, nil
}

// OpenServices waits until Services have a ready pod. It forwards a port of the loopback to each port that this computer cannot reach,
// unless a tunnel has one.
func OpenServices(ctx context.Context, env live.Env, name string, request ServiceRequest) (*OpenedServices, error) {
	c, err := env.Open(name)
	if err != nil {
		return nil, err
	}
	client, err := c.API().Client(ctx)
	if err != nil {
		return nil, err
	}
	chosen, err := awaitServices(ctx, client, request)
	if err != nil {
		return nil, err
	}
	tunnel, err := readTunnelled(ctx, c, client)
	if err != nil {
		return nil, err
	}
	reach, err := c.Nodes().Reach(ctx)
	if err != nil {
		return nil, err
	}
	opened := &OpenedServices{}
	for _, service := range chosen {
		found := Service{Namespace: service.Namespace, Name: service.Name}
		for _, port := range services.TCPPorts(service) {
			address, direct := reach.Direct(port)
			if served := tunnel.endpoints(found, port.Port); !direct && served != nil {
				address = served[1].Address
			} else if target, noClusterIP := services.Inside(service, port); !direct && noClusterIP == nil {
				if address, err = opened.forward(ctx, c, target); err != nil {
					opened.Close()
					return nil, err
				}
			}
			found.Endpoints = append(found.Endpoints, Endpoint{Port: port, Address: address})
		}
		opened.Services = append(opened.Services, found)
	}
	return opened, nil
}

// forward outlasts ctx. All forwards share one connection to the first node.
func (o *OpenedServices) forward(ctx context.Context, c *live.Cluster, target netip.AddrPort) (netip.AddrPort, error) {
	if o.forwarder == nil {
		if _, _, err := c.Nodes().Running(ctx, ""); err != nil {
			return netip.AddrPort{}, err
		}
		o.forwarder = new(services.Forwarder)
		*o.forwarder, o.end = c.Forwarder()
	}
	forward, err := o.forwarder.Listen(context.WithoutCancel(ctx), netip.AddrPortFrom(hostnet.Loopback(), 0), target)
	if err != nil {
		return netip.AddrPort{}, err
	}
	o.forwards = append(o.forwards, forward)
	return forward.Address, nil
}

func awaitServices(ctx context.Context, client *kube.Client, request ServiceRequest) ([]corev1.Service, error) {
	// A name that is not in the namespace may be in another, which the error then suggests.
	all, err := services.List(ctx, client, "")
	if err != nil {
		return nil, err
	}
	chosen, err := chooseServices(all, request)
	ctx, cancel := context.WithTimeout(ctx, request.Patience)
	defer cancel()
	for i := 0; err == nil && i < len(chosen); i++ {
		err = services.Await(ctx, client, chosen[i])
	}
	return chosen, err
}

func chooseServices(all []corev1.Service, request ServiceRequest) (chosen []corev1.Service, _ error) {
	if len(request.Names) == 0 {
		return slices.DeleteFunc(all, func(service corev1.Service) bool {
			return service.Namespace != request.Namespace || service.Spec.ClusterIP == corev1.ClusterIPNone ||
				len(service.Spec.Selector) == 0
		}), nil
	}
	for _, name := range request.Names {
		service, err := services.Find(all, request.Namespace, name)
		if err == nil {
			_, err = services.Inside(service, corev1.ServicePort{})
		}
		if err == nil && len(services.TCPPorts(service)) == 0 {
			err = reason.ServiceNotReady.New("The Service {name} has no cluster IP with a TCP port", "name", name)
		}
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, service)
	}
	return chosen, nil
}
