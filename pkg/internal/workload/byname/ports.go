package byname

import (
	"context"
	"hash/crc32"
	"maps"
	"net"
	"net/netip"
	"slices"

	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/workload/services"
)

// Plain ports lie below those of NodePorts, and below those that systems give to outgoing connections.
const firstPlainPort, plainPorts = 20000, 10000

// plainPort is a port of the loopback that leads to one port of a Service.
type plainPort struct {
	forward *services.Forward
	to      backend
}

// openPlainPorts gives each port of a Service a port of the loopback, and closes those of Services that have gone.
// It returns the numbers by Route.PortKey.
func (s *Server) openPlainPorts(ctx context.Context, routes Routes) map[string]uint16 {
	wanted := map[string]backend{}
	for _, route := range routes.All {
		if route.Kind == ServiceKind {
			wanted[route.PortKey()] = route.forHTTP
		}
	}
	for key, open := range s.plain {
		if wanted[key] != open.to {
			open.forward.Close()
			delete(s.plain, key)
		}
	}
	numbers := map[string]uint16{}
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		if _, isOpen := s.plain[key]; !isOpen {
			forward, err := s.openPlainPort(ctx, key, wanted[key].address)
			if err != nil {
				s.Forwarder.Log.Warn("found no port for a Service", "service", key, "error", err)
				continue
			}
			s.plain[key] = plainPort{forward, wanted[key]}
		}
		numbers[key] = s.plain[key].forward.Address.Port()
	}
	return numbers
}

// openPlainPort takes the saved port if it can. Otherwise the name decides, so a Service that is made again has the same port.
func (s *Server) openPlainPort(ctx context.Context, key string, target netip.AddrPort) (forward *services.Forward, err error) {
	var candidates []uint16
	if saved, has := s.Settings.Plain[key]; has {
		candidates = append(candidates, saved)
	}
	taken, hash := slices.Collect(maps.Values(s.Settings.Plain)), crc32.ChecksumIEEE([]byte(s.Cluster.Name+"/"+key))%plainPorts
	for step := uint32(0); len(candidates) < 20 && step < plainPorts; step++ {
		if port := uint16(firstPlainPort + (hash+step)%plainPorts); !slices.Contains(taken, port) {
			candidates = append(candidates, port)
		}
	}
	serve := ownUser(func(ctx context.Context, client *net.TCPConn) { s.servePlain(ctx, client, target) })
	for _, port := range append(candidates, 0) {
		if forward, err = services.Accept(ctx, netip.AddrPortFrom(hostnet.Loopback(), port), serve); err == nil {
			break
		}
	}
	return forward, err
}
