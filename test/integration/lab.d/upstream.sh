# What a stand-in for Debian's servers needs: a bare system like Debian's container
# image, the real package indexes, and the packages that apt picks to make it a node.
packages+=(mmdebstrap xz-utils)
node_packages='systemd iptables nftables conntrack iproute2 ca-certificates curl procps sudo sshfs nfs-common'
DEBIAN_SAMPLE=$shared/debian-sample-$(cksum <<<"$node_packages" | cut -d ' ' -f 1)
export DEBIAN_SAMPLE

# shellcheck disable=SC2016 # mmdebstrap expands the variables in its hooks.
prepare_upstream() {
	[ ! -e "$DEBIAN_SAMPLE" ] || return 0
	say "fetching a sample of Debian's archive"
	local work=$DEBIAN_SAMPLE.partial apt='APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get' index suite
	rm -rf "$work"
	mkdir -p "$work"/{debs,lists}
	mmdebstrap --quiet --variant=minbase --aptopt='Acquire::Check-Valid-Until "false"' \
		--customize-hook="$apt -qq install --download-only $node_packages" \
		--customize-hook='rm -rf "$1"/var/cache/apt/archives/partial "$1"/var/lib/apt/lists/partial' \
		--customize-hook="sync-out /var/cache/apt/archives '$work/debs'" \
		--customize-hook="sync-out /var/lib/apt/lists '$work/lists'" \
		bookworm "$work/root.tar"
	for index in "$work"/lists/*_main_binary-*_Packages*; do
		suite=${index##*_dists_}
		/usr/lib/apt/apt-helper cat-file "$index" | xz -0 >"$work/${suite%%_*}.xz"
	done
	rm -rf "$work/lists"
	mv "$work" "$DEBIAN_SAMPLE"
}
