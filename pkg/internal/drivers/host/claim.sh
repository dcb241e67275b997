# Records what the host is like, then makes room for the node. The manifest says
# what removal does with each path:
#   new     remove it
#   empty   empty it: it was an empty folder, and may be a disk of its own
#   aside   put back what was there
#   parent  remove the folder if nothing else has come into it
manifest() {
	local path
	# Those that end in a dot are shared with the host, and only made if they are missing.
	for path in $paths /etc/cni/net.d/. /var/lib/cni/{results,networks}/. /lib/modules/.; do
		if [[ $path = */. ]]; then
			:
		elif [ ! -e "$path" ] && [ ! -L "$path" ]; then
			echo "new $path"
		elif [ -d "$path" ] && [ -z "$(find -H "$path" -mindepth 1 ! -name lost+found -print -quit)" ]; then
			echo "empty $path"
		elif [ -e "$path.before-devk" ] || mountpoint -q "$path"; then
			echo "$path is in the way, and cannot be set aside" >&2
			return 1
		else
			echo "aside $path"
		fi
		while path=${path%/*} && [ "$path" ] && [ ! -e "$path" ]; do echo "parent $path"; done
	done
}

before() {
	local setting
	named_files | sed 's/^/file /'
	ip -oneline link show | awk -F '[:@] ?' '{print "link", $2}'
	ip -oneline address show | awk '{print "address", $4}'
	firewall_parts
	# The kubelet, kube-proxy and devk's own units set these.
	for setting in /proc/sys/{vm/{overcommit_memory,panic_on_oom},kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}}} \
		/proc/sys/net/{ipv4/{ip_forward,conf/all/route_localnet},ipv6/conf/all/forwarding}; do
		[ ! -e "$setting" ] || echo "sysctl $setting $(<"$setting")"
	done
}

# The record appears whole or not at all, and for only one of two who claim at once.
draft=$(mktemp -d $state.draft-XXXXXX)
trap 'rm -rf "$draft"' EXIT
chmod 755 "$draft"
manifest >"$draft/manifest"
before >"$draft/before"
cp /etc/hosts "$draft/hosts" 2>/dev/null || true
echo "$removal" >"$draft/remove"
echo "$owner" >"$draft/owner"
ln -s "$programs" "$draft/bin"
sync "$draft"/{manifest,before,remove,owner}
mv -T "$draft" $state
sync ${state%/*}
lock

while read -r kind path; do
	[ "$kind" = aside ] || continue
	mv -T "$path" "$path.before-devk"
	# Others may be using their plug-ins.
	[ "$path" != /opt/cni/bin ] || cp -a "$path.before-devk/." "$path"
done <$state/manifest
: >$state/taken
