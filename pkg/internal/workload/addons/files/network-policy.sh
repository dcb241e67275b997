#!/bin/bash
# Runs kube-router's firewall on one node, for as long as the cluster has a NetworkPolicy.
# Its rules are in the kernel, so they stay in force when it, or this script, ends.
# Arguments are for kube-router. $HELD_RANGES has the pods' ranges, if devk made their network.
set -euo pipefail
account=/var/run/secrets/kubernetes.io/serviceaccount
policies=/apis/networking.k8s.io/v1/networkpolicies
# The node loads this file when it boots, before any pod starts.
hold=/state/hold.nft
enforcer=

api() {
	curl --silent --show-error --fail --no-buffer --noproxy '*' --connect-timeout 1 --cacert $account/ca.crt --header @- \
		"https://$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT$1" "${@:2}" <<<"Authorization: Bearer $(<$account/token)"
}

# A new pod's packets are dropped until kube-router has written its rules and listed it in the set.
# Senders try again by themselves, so a connection that a policy allows is only late.
hold_rules() {
	local range family version link
	for range in $HELD_RANGES; do
		family=ip version=ipv4
		[[ $range != *:* ]] || family=ip6 version=ipv6
		local table="$family kube-router-filter-$version" unlisted="!= @kube-router-local-pods drop"
		echo "add table $table
add set $table kube-router-local-pods { type ${version}_addr; }
add chain $table devk-hold
add chain $table devk-input { type filter hook input priority -1; }
add chain $table devk-forward { type filter hook forward priority -1; }
flush chain $table devk-hold
flush chain $table devk-input
flush chain $table devk-forward
add rule $table devk-input ct state new jump devk-hold
add rule $table devk-forward ct state new jump devk-hold"
		for link in 'veth*' cni0; do
			echo "add rule $table devk-hold iifname \"$link\" $family saddr $range $family saddr $unlisted
add rule $table devk-hold oifname \"$link\" $family daddr $range $family daddr $unlisted"
		done
	done
}

# kube-router keeps that set only with --netpol-default-deny. That flag also refuses all else in the
# node's pod range, even the node's own addresses there, so it is given a range that nothing has.
disarm_default_deny() {
	api "/api/v1/nodes/$NODE_NAME/status" --output /dev/null --request PATCH --header 'Content-Type: application/merge-patch+json' \
		--data '{"metadata": {"annotations": {"kube-router.io/pod-cidrs": "255.255.255.254/32"}}}'
}

keep_running() {
	trap 'kill ${!-} 2>/dev/null || true; wait; exit' TERM
	while true; do
		if [ -z "$HELD_RANGES" ] || disarm_default_deny; then
			PATH=/scripts:$PATH kube-router "$@" ${HELD_RANGES:+--netpol-default-deny} &
			wait $! || true
		fi
		sleep 1
	done
}

enforce() {
	[ -z "$enforcer" ] || return 0
	hold_rules >$hold.new
	nft -f $hold.new
	mv $hold.new $hold
	keep_running "$@" &
	enforcer=$!
}

stand_down() {
	local table
	if [ "$enforcer" ]; then
		kill "$enforcer"
		wait "$enforcer" || true
		enforcer=
	fi
	[ -e $hold ] || return 0
	for table in "ip kube-router-filter-ipv4" "ip6 kube-router-filter-ipv6"; do
		nft "add table $table; delete table $table"
	done
	rm -f $hold
}

# An answer that is neither of the two changes nothing. It asks again, since the watch may stay silent for minutes.
look() {
	while true; do
		case $(api "$policies?limit=1&pretty=false" --max-time 30) in
		*'"items":[{'*) enforce "$@"; break ;;
		*'"items":[]'*) stand_down; break ;;
		esac
		sleep 1
	done
	: >/dev/shm/ready
}

trap exit TERM
while true; do
	look "$@"
	# A watch begins with an event for each policy that exists.
	while read -r _; do
		while read -r -t 0.05 _; do :; done
		look "$@"
	done < <(api "$policies?watch=true&pretty=false&timeoutSeconds=600" --max-time 630)
	sleep 1
done
