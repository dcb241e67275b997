# Holds $virtual while this node's API server answers and none of those in $before
# does. "release" gives it up.
read -r _ device _ < <(ip -oneline address show to "$own")

answers() {
	[[ $(curl --silent --insecure --noproxy '*' --connect-timeout "$patience" --max-time $((patience * 5)) --output /dev/null --write-out '%{http_code}' "https://$1:$port/livez/ping") = [24]* ]]
}

leads() {
	for peer in $before; do ! answers "$peer" || return 1; done
	answers "$own"
}

if [ "${1-}" = release ]; then
	ip address del "$virtual/32" dev "$device" 2>/dev/null
	exit 0
fi

# An ARP request from the address tells all neighbours where it now is.
announce() {
	local peer=${peers%% *}
	[ "$peer" ] || return 0
	ip neighbour del "$peer" dev "$device" 2>/dev/null
	curl --silent --noproxy '*' --interface "$virtual" --connect-timeout 0.1 --max-time 0.2 --output /dev/null "http://$peer:$port"
}

held=0
while true; do
	if leads; then
		! ip address add "$virtual/32" dev "$device" 2>/dev/null || held=0
		# The last holder may answer for the address a little longer, and win neighbours back.
		((held++ > 8 && held % 10)) || announce
	else
		ip address del "$virtual/32" dev "$device" 2>/dev/null
	fi
	sleep "$patience"
done
