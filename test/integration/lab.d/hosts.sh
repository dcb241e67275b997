# The root file system of hosts that exist before devk comes: Debian with systemd and sshd.
packages+=(mmdebstrap openssh-client)
export HOST_ROOT=$shared/host-root.tar

prepare_hosts() {
	[ ! -e "$HOST_ROOT" ] || return 0
	say "fetching the system of the SSH hosts"
	mkdir -p "$shared"
	mmdebstrap --quiet --variant=minbase --format=tar --aptopt='Acquire::Check-Valid-Until "false"' \
		--include=systemd,dbus,openssh-server,sudo,iptables,nftables,iproute2,curl,ca-certificates,procps \
		bookworm "$HOST_ROOT.partial"
	mv "$HOST_ROOT.partial" "$HOST_ROOT"
}
