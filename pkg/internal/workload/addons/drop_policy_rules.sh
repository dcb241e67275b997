if [ -e /var/lib/devk/firewall/hold.nft ]; then
	for table in "ip kube-router-filter-ipv4" "ip6 kube-router-filter-ipv6"; do nft "add table $table; delete table $table"; done
	rm -f /var/lib/devk/firewall/hold.nft
fi
