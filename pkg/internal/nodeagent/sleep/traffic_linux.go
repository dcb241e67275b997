package sleep

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"devk/pkg/internal/nodeagent/procs"
	"devk/pkg/internal/nodeagent/spec"
)

// network tells the cluster's addresses from all others.
type network struct {
	nodes  []netip.Addr
	ranges []netip.Prefix
}

func networkOf(config spec.Sleep) network {
	return network{nodes: slices.Concat(slices.Collect(maps.Values(config.Nodes))...), ranges: config.Ranges}
}

func (n network) isNode(address netip.Addr) bool {
	return address.IsLoopback() || slices.Contains(n.nodes, address)
}

func (n network) has(address netip.Addr) bool {
	return n.isNode(address) || slices.ContainsFunc(n.ranges, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}

// traffic finds the connections by which somebody uses the node.
type traffic struct {
	network network
	// flows are those from outside that were there at the last look.
	flows map[flow]bool
	// served is true for the TCP ports that a sleeper listens on, and false for those of the programs that stay awake.
	served map[uint16]bool
}

type flow struct{ from, to netip.AddrPort }

// use names a connection that is open, or that has come and gone since the last call.
func (t *traffic) use(sleepers []procs.Process) (string, error) {
	own, err := t.fromNode(sleepers)
	outside, unlisted := t.fromOutside()
	return cmp.Or(outside, own), errors.Join(err, unlisted)
}

// fromNode finds a connection that leads into the cluster from a program that stays awake, such as the far end of a tunnel.
// It also notes the ports that are served.
func (t *traffic) fromNode(sleepers []procs.Process) (reason string, _ error) {
	before, err := listSockets()
	theirs, agents := socketsOf(sleepers...), socketsOf(procs.Process{ID: os.Getpid()})
	// Only the owner of a socket that was there all the while is known.
	after, unlisted := listSockets()
	if err := errors.Join(err, unlisted); err != nil {
		return "", err
	}
	t.served = map[uint16]bool{}
	for inode, socket := range after {
		if socket.listens {
			t.served[socket.local.Port()] = theirs[inode]
		}
	}
	for inode, socket := range after {
		_, lasted := before[inode]
		_, accepted := t.served[socket.local.Port()]
		if lasted && !accepted && !theirs[inode] && !agents[inode] && t.wakes(socket.remote) {
			reason = "a program on the node is connected to " + socket.remote.Addr().String()
		}
	}
	return reason, nil
}

// wakes reports whether a TCP connection to the address needs anything that sleeps.
func (t *traffic) wakes(to netip.AddrPort) bool {
	bySleeper, listens := t.served[to.Port()]
	staysAwake := t.network.isNode(to.Addr()) && (listens && !bySleeper || to.Port() == port)
	return t.network.has(to.Addr()) && !staysAwake
}

func (t *traffic) fromOutside() (reason string, _ error) {
	before := t.flows
	t.flows = map[flow]bool{}
	for _, family := range []netlink.InetFamily{unix.AF_INET, unix.AF_INET6} {
		tracked, err := netlink.ConntrackTableList(netlink.ConntrackTable, family)
		if err != nil {
			return "", fmt.Errorf("listing the node's connections: %w", err)
		}
		for _, entry := range tracked {
			asked := entry.Forward
			next := flow{addressOf(asked.SrcIP, asked.SrcPort), addressOf(asked.DstIP, asked.DstPort)}
			answers := addressOf(entry.Reverse.SrcIP, entry.Reverse.SrcPort)
			// A NodePort, a hostPort or a LoadBalancer's address has been translated, and a pod's own address is in a range.
			forPod := answers != next.to || t.network.has(answers.Addr()) && !t.network.isNode(answers.Addr())
			forNode := t.network.isNode(next.to.Addr()) && t.served[next.to.Port()]
			if t.network.has(next.from.Addr()) || !forPod && !forNode {
				continue
			}
			t.flows[next] = true
			tcp, isTCP := entry.ProtoInfo.(*netlink.ProtoInfoTCP)
			if !before[next] || isTCP && tcp.State == nl.TCP_CONNTRACK_ESTABLISHED {
				reason = fmt.Sprintf("%s is connected to %s", next.from.Addr(), next.to)
			}
		}
	}
	return reason, nil
}

func addressOf(ip net.IP, port uint16) netip.AddrPort {
	address, _ := netip.AddrFromSlice(ip)
	return netip.AddrPortFrom(address.Unmap(), port)
}
