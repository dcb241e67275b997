package hostnet

import (
	"encoding/binary"
	"net/netip"
	"syscall"
)

// routes reads every routing table, since VPNs often keep one of their own.
func routes() []Route {
	dump, err := syscall.NetlinkRIB(syscall.RTM_GETROUTE, syscall.AF_INET)
	if err != nil {
		return nil
	}
	messages, err := syscall.ParseNetlinkMessage(dump)
	if err != nil {
		return nil
	}
	var all []Route
	for _, message := range messages {
		attributes, err := syscall.ParseNetlinkRouteAttr(&message)
		if err != nil || message.Header.Type != syscall.RTM_NEWROUTE {
			continue
		}
		destination, bits, link := netip.IPv4Unspecified(), int(message.Data[1]), 0
		for _, attribute := range attributes {
			switch attribute.Attr.Type {
			case syscall.RTA_DST:
				destination, _ = netip.AddrFromSlice(attribute.Value)
			case syscall.RTA_OIF:
				link = int(binary.NativeEndian.Uint32(attribute.Value))
			}
		}
		all = append(all, Route{Prefix: netip.PrefixFrom(destination, bits), Interface: link})
	}
	return all
}
