# Sends what is for other nodes' pods through VXLAN, so that the link carries only nodes' addresses.
# $tunnels has a range and its node's address on each line, and $share is this node's range.
link=devk.pods
mac() {
	local IFS=. bytes
	read -ra bytes <<<"$1"
	printf '02:00:%02x:%02x:%02x:%02x' "${bytes[@]}"
}
read -r _ device _ < <(ip -oneline address show to "$ipv4")
[ -e /sys/class/net/$link ] || ip link add $link type vxlan id 173 dstport 8473 dev "$device" nolearning
ip link set $link address "$(mac "$ipv4")" up
# With an address of its own, answers to the node come back through the tunnel too.
ip address replace "${share%/*}/32" dev $link

while read -r range _; do
	[[ $'\n'$tunnels = *$'\n'"$range "* ]] || ip route del "$range" proto 174
done < <(ip -4 route show proto 174)
while read -r range peer; do
	[ "$range" ] || continue
	bridge fdb replace "$(mac "$peer")" dev $link dst "$peer"
	ip neighbour replace "${range%/*}" lladdr "$(mac "$peer")" dev $link
	ip route replace "$range" via "${range%/*}" dev $link onlink proto 174
done <<<"$tunnels"
