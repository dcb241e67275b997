package hostnet

import (
	"net/netip"

	"github.com/vishvananda/netlink"
)

// routes reads every routing table, since VPNs often keep one of their own.
func routes() (all []Route) {
	// A table that cannot be read claims no subnet. The provider still refuses one that is taken.
	listed, _ := netlink.RouteListFiltered(netlink.FAMILY_V4, new(netlink.Route), netlink.RT_FILTER_TABLE)
	for _, route := range listed {
		if prefix, err := netip.ParsePrefix(route.Dst.String()); err == nil {
			all = append(all, Route{Prefix: prefix, Interface: route.LinkIndex})
		}
	}
	return all
}
