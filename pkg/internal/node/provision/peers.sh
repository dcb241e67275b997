# Tells the node of its peers: $hosts, $routes and its own $ipv6. It runs at boot
# and at every start, since an engine rewrites the hosts file.
set -euo pipefail
mkdir -p /run/devk
exec 8>/run/devk/peers.run
flock 8

for name in $host_names; do
	[ "$host" ] || read -r host _ < <(timeout 1 getent ahostsv4 "$name") || true
done
[ "$host" ] || read -r _ _ host _ < <(ip -4 route show default) || true

file=$(readlink -f /etc/hosts)
# The block keeps its place, so that lines which others have added after it are no reason to write the file.
new=$(with_block devk <(printf '# BEGIN devk\n%s%s# END devk\n' "$hosts" "${host:+$host $aliases$'\n'}") <"$file")
if [ "$new" != "$(<"$file")" ]; then
	cp -a "$file" "$file.devk" && echo "$new" >"$file.devk"
	# A bind mount cannot be replaced.
	mv "$file.devk" "$file" 2>/dev/null || { cat "$file.devk" >"$file" && rm "$file.devk"; }
fi

if [ "$ipv6" ]; then
	read -r _ device _ < <(ip -oneline address show to "$ipv4")
	for setting in {all,default,"$device"}/{disable_ipv6=0,accept_dad=0} all/forwarding=1; do
		echo "${setting#*=}" >"/proc/sys/net/ipv6/conf/${setting%=*}"
	done
	ip address replace "$ipv6/64" dev "$device" nodad
fi

# The protocol number marks devk's routes.
while read -r range _; do
	[[ $'\n'$routes = *$'\n'"$range "* ]] || ip route del "$range" proto 173
done < <(ip -4 route show proto 173; ip -6 route show proto 173)
while read -r range peer; do
	[ -z "$range" ] || ip route replace "$range" via "$peer" proto 173 ||
		{ echo "$peer is not on this node's own network, so pods need --cni=flannel" >&2; exit 1; }
done <<<"$routes"
