package cluster

import (
	"cmp"
	"context"
	"errors"
	"net/netip"

	"devk/pkg/config"
	"devk/pkg/internal/apply"
	"devk/pkg/internal/live"
	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/ops"
	"devk/pkg/internal/workload/share"
)

// Service is a Service of the cluster, with the addresses at which this computer reaches it.
type Service struct {
	Namespace, Name string
	Endpoints       []Endpoint
}

// Endpoint is an address that leads to a TCP port of a Service.
type Endpoint struct {
	// PortName and Port are as in the Service.
	PortName string
	Port     int32
	Address  netip.AddrPort
	// Host is set if the address is a tunnel's, which serves only requests for that name.
	Host string
}

func serviceOf(found ops.Service) Service {
	service := Service{Namespace: found.Namespace, Name: found.Name}
	for _, endpoint := range found.Endpoints {
		service.Endpoints = append(service.Endpoints, Endpoint{endpoint.Port.Name, endpoint.Port.Port, endpoint.Address, endpoint.Host})
	}
	return service
}

// Services reaches a cluster's Services from this computer.
type Services struct {
	env  live.Env
	name string
}

// Services returns a handle on the cluster's Services.
func (c *Cluster) Services() Services { return Services{c.env, c.name} }

// List returns the Services of a namespace, or of all for an empty one, with the addresses that need no forwarding.
// While a tunnel is on, those include the tunnel's, and the Ingresses and routes that it serves follow as KIND/NAME.
func (s Services) List(ctx context.Context, namespace string) (all []Service, _ error) {
	listed, err := ops.ListServices(ctx, s.env, s.name, namespace)
	for _, service := range listed {
		all = append(all, serviceOf(service))
	}
	return all, s.env.Filter.Error(err)
}

// Open waits until a Service has a ready pod, and returns it with one address for each of its TCP ports.
// A port that this computer cannot reach is forwarded from the loopback, until done is called. An empty namespace is "default".
func (s Services) Open(ctx context.Context, namespace, name string) (_ Service, done func(), _ error) {
	request := ops.ServiceRequest{Namespace: cmp.Or(namespace, "default"), Names: []string{name}, Patience: apply.DefaultWaitTimeout}
	opened, err := ops.OpenServices(ctx, s.env, s.name, request)
	if err != nil {
		return Service{}, nil, s.env.Filter.Error(err)
	}
	return serviceOf(opened.Services[0]), opened.Close, nil
}

// Tunnel serves apps by name, and LoadBalancer Services at an address of this computer, as `devk tunnel` does, until ctx ends.
func (s Services) Tunnel(ctx context.Context, address netip.Addr) error {
	return s.env.Filter.Error(ops.Tunnel(ctx, s.env, s.name, ops.TunnelRequest{Address: address}))
}

// TunnelOptions are the flags of `devk tunnel`. The zero value serves on the loopback, with the cluster's saved settings.
type TunnelOptions struct {
	// Address is where LoadBalancers are served.
	Address netip.Addr
	// Port serves the names.
	Port uint16
	// AllowedOrigins are the other sites whose pages may send requests.
	AllowedOrigins []string
}

// StartTunnel returns once the host agent runs the tunnel, as `devk tunnel --detach` does.
func (s Services) StartTunnel(ctx context.Context, options TunnelOptions) error {
	request := ops.TunnelRequest{Address: cmp.Or(options.Address, hostnet.Loopback()), Port: options.Port, Origins: options.AllowedOrigins}
	return s.env.Filter.Error(ops.DetachTunnel(ctx, s.env, s.name, request))
}

// StopTunnel ends what StartTunnel began.
func (s Services) StopTunnel(ctx context.Context) error {
	return s.env.Filter.Error(ops.StopTunnel(ctx, s.env, s.name))
}

// TunnelAuthority returns the path of the certificate that a client has to trust for a tunnel's HTTPS.
func (s Services) TunnelAuthority(ctx context.Context) (string, error) {
	path, err := ops.TunnelAuthority(ctx, s.env)
	return path, s.env.Filter.Error(err)
}

// Mount shares a folder of this computer with the named node, or the first for an empty name.
// It returns once the node has the folder, which it keeps until unmount is called.
func (c *Cluster) Mount(ctx context.Context, node string, mount config.Mount) (unmount func(), _ error) {
	sharing, stop := context.WithCancel(context.WithoutCancel(ctx))
	mounted, ended := make(chan struct{}), make(chan struct{})
	var failure error
	go func() {
		defer close(ended)
		failure = ops.Mount(sharing, c.env, c.name, node, share.Request{Mount: mount, Ready: func() { close(mounted) }})
	}()
	unmount = func() {
		stop()
		<-ended
	}
	select {
	case <-mounted:
		return unmount, nil
	case <-ended:
	case <-ctx.Done():
	}
	unmount()
	return nil, c.env.Filter.Error(cmp.Or(context.Cause(ctx), failure, errors.New("the mount ended before the node had it")))
}
