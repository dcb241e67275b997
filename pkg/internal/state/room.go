package state

import (
	"math/bits"
	"net/netip"
	"strconv"

	"devk/pkg/config"
	"devk/pkg/internal/report/reason"
)

// tooManyNodes names the limit that a number of nodes is above, and a pod range that would have room for them.
func (k Kubernetes) tooManyNodes(count int) error {
	problem := reason.Usage.New("The cluster would have {count} nodes, and has room for {limit}",
		"count", strconv.Itoa(count), "limit", strconv.Itoa(k.nodeRoom()))
	if count > config.MaxNodes {
		return problem.WithFix("Ask for {limit} nodes at most.", "limit", strconv.Itoa(config.MaxNodes))
	}
	widened := func(pods netip.Prefix, share int) string {
		return netip.PrefixFrom(pods.Addr(), min(pods.Bits(), share-bits.Len(uint(count-1)))).Masked().String()
	}
	ranges := widened(k.PodCIDR, podBits)
	if k.DualStack {
		ranges += "," + widened(k.PodCIDRv6, podBitsV6)
	}
	return problem.WithFix("Each node takes a /24 of the pods' IPv4 range, and a /64 of their IPv6 range if there is one. "+
		"Create the cluster with wider ones, in its file or as: --pod-network-cidr={ranges}", "ranges", ranges)
}
