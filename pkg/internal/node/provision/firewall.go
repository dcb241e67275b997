package provision

import (
	_ "embed"
	"fmt"
	"net/netip"
	"strings"

	"devk/pkg/driver"
)

//go:embed firewall.service
var firewallUnit string

// Guard closes some of a node's ports to all but a few clients.
type Guard struct {
	// Name is a word of letters and hyphens.
	Name string
	// Address and the NodePort of each of Ports are what is guarded.
	Address netip.Addr
	Ports   []driver.Port
	Clients []netip.Prefix
}

// Change puts the guard in force, now and at each boot. One with no ports takes the rules away.
func (g Guard) Change() Change {
	const wanted = "/etc/systemd/system/devk.target.wants"
	path := "/var/lib/devk/firewall/" + g.Name + ".nft"
	change := Change{
		Name:   "guard-" + g.Name,
		Files:  []File{{Path: "/etc/systemd/system/devk-firewall.service", Data: firewallUnit}},
		Script: fmt.Sprintf("mkdir -p %[1]s\nln -sf ../devk-firewall.service %[1]s/\n", wanted),
	}
	// A container that was made again on its old volume has booted without the unit.
	change.Script += `[ -n "$updating" ] || for rules in /var/lib/devk/firewall/*.nft; do [ ! -e "$rules" ] || nft -f "$rules"; done` + "\n"
	if len(g.Ports) == 0 {
		change.Script += fmt.Sprintf("if [ -e %[1]s ]; then nft '%[2]s' && rm %[1]s; fi", path, g.removal())
	} else {
		change.Files = append(change.Files, File{Path: path, Data: g.removal() + "\n" + g.rules()})
		change.Script += "nft -f " + path
	}
	return change
}

// removal adds the table first, so that it also works where there is none.
func (g Guard) removal() string {
	return fmt.Sprintf("add table ip devk-%[1]s; delete table ip devk-%[1]s", g.Name)
}

// rules look at packets twice: before a NodePort or hostPort is translated to
// a pod's address, and after a Service's address is translated to the node's.
func (g Guard) rules() string {
	var guard strings.Builder
	for _, client := range g.Clients {
		fmt.Fprintf(&guard, "\t\tip saddr %s accept\n", client)
	}
	for _, port := range g.Ports {
		fmt.Fprintf(&guard, "\t\tip daddr %s %s dport %d drop\n", g.Address, port.Protocol, port.NodePort)
	}
	return fmt.Sprintf(`table ip devk-%s {
	chain guard {
		iif lo accept
%s	}
	chain before {
		type filter hook prerouting priority dstnat - 10
		ct state new jump guard
	}
	chain after {
		type filter hook prerouting priority dstnat + 10
		ct state new jump guard
	}
}
`, g.Name, guard.String())
}
