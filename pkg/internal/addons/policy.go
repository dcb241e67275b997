package addons

import (
	"strconv"
)

// DropPolicyRules is a script that takes the network-policy addon's rules off a node. They outlive its pod.
const DropPolicyRules = `if [ -e /var/lib/devk/firewall/hold.nft ]; then
	for table in "ip kube-router-filter-ipv4" "ip6 kube-router-filter-ipv6"; do nft "add table $table; delete table $table"; done
	rm -f /var/lib/devk/firewall/hold.nft
fi`

// QuotedFile is for manifests: it returns an embedded file as a YAML string.
func (Facts) QuotedFile(name string) string { return strconv.Quote(embeddedFile(name)) }
