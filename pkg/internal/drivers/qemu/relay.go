package qemu

import (
	"context"
	"net"

	"devk/pkg/driver"
	"devk/pkg/driver/hypervisor"
	"devk/pkg/internal/network/hostnet"
)

// Relay implements driver.Relayer. QEMU passes what a guest sends to its router
// on to 127.0.0.1, so there is nothing to start.
func (Driver) Relay(_ context.Context, machine driver.Machine, _ driver.Host, addresses []string) (map[string]string, error) {
	router, _ := hypervisor.NATAddresses(machine.Subnet, machine.IP)
	relays := map[string]string{}
	for _, address := range addresses {
		host, port, _ := net.SplitHostPort(address)
		if ip := net.ParseIP(host); ip == nil || ip.IsUnspecified() || ip.Equal(hostnet.Loopback().AsSlice()) {
			relays[address] = net.JoinHostPort(router.String(), port)
		}
	}
	return relays, nil
}
