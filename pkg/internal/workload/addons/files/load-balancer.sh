# Gives each LoadBalancer Service an address from $pool. The node answers for the
# address on its network, and kube-proxy does the rest. "release" takes all back.
read -r _ device _ < <(ip -oneline address show to "$node")

services() { kubectl get services --all-namespaces --field-selector=spec.type=LoadBalancer "$@"; }

list() {
	services --output=jsonpath='{range .items[*]}{.metadata.namespace}|{.metadata.name}|{.spec.loadBalancerClass}|{.spec.loadBalancerIP}|{.status.loadBalancer.ingress[*].ip}{"\n"}{end}'
}

publish() {
	kubectl patch service --namespace="$1" "$2" --subresource=status --type=merge --patch="{\"status\":{\"loadBalancer\":{\"ingress\":$3}}}"
}

# hold ADDRESS... makes these the only addresses of the pool that the node has.
hold() {
	local address present
	present=$(ip -oneline address show dev "$device")
	for address in $pool; do
		if [[ " $* " = *" $address "* ]]; then
			[[ $present = *" $address/32 "* ]] || ip address add "$address/32" dev "$device"
		elif [[ $present = *" $address/32 "* ]]; then
			ip address del "$address/32" dev "$device"
		fi
	done
}

# shellcheck disable=SC2086 # Lists of addresses are split on purpose.
assign() {
	local rows used namespace name class wanted has address
	rows=$(list)
	used=$(cut -d'|' -f5 <<<"$rows" | xargs)
	hold $used
	while IFS='|' read -r namespace name class wanted has; do
		[[ $name && ! $class && ! $has ]] || continue
		for address in $wanted $pool; do
			[[ " $pool " = *" $address "* && " $used " != *" $address "* ]] || continue
			used+=" $address"
			hold $used
			publish "$namespace" "$name" "[{\"ip\":\"$address\"}]" || true
			break
		done
	done <<<"$rows"
}

if [ "${1-}" = release ]; then
	list | while IFS='|' read -r namespace name _ _ has; do
		if [[ $has && " $pool " = *" ${has##* } "* ]]; then publish "$namespace" "$name" null; fi
	done
	hold
	exit
fi

follow assign '/api/v1/services?fieldSelector=spec.type%3DLoadBalancer'
