package hostnet

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
)

func TestFreeSubnets(t *testing.T) {
	for taken, want := range map[string]string{
		"10.0.0.0/8": "192.168.49.0/24", "192.168.49.7/32": "192.168.58.0/24", "192.168.32.0/19": "192.168.67.0/24", "192.168.0.0/16": "172.30.49.0/24",
	} {
		route := netip.MustParsePrefix(taken)
		free := FreeSubnets(netip.MustParsePrefix("192.168.49.0/24"), []netip.Prefix{route})
		if free[0].String() != want || slices.ContainsFunc(free, route.Overlaps) {
			t.Errorf("with %s taken: %v", taken, free)
		}
	}
}

func TestServiceAddressesAreAtTheTopOfTheSubnet(t *testing.T) {
	for subnet, want := range map[string]string{
		"192.168.49.0/24": "192.168.49.200 192.168.49.254 55",
		"10.0.0.0/8":      "10.255.255.200 10.255.255.254 55",
		"10.0.0.8/29":     "10.0.0.12 10.0.0.14 3",
	} {
		pool := ServiceAddresses(netip.MustParsePrefix(subnet))
		if got := fmt.Sprint(pool[0], pool[len(pool)-1], len(pool)); got != want {
			t.Errorf("%s: got %s, want %s", subnet, got, want)
		}
	}
}

func TestAttached(t *testing.T) {
	if !Attached(netip.MustParsePrefix("127.0.0.0/24")) || Attached(netip.MustParsePrefix("255.255.255.0/24")) {
		t.Error("only the loopback's subnet is this computer's")
	}
}
