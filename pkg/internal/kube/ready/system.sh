# Waits a few seconds for the system pods to do their jobs, as seen from the node.
# What the API server says of them may date from before a restart.
await() {
	local complaint=$1
	shift
	until "$@" 2>/dev/null; do
		((SECONDS < 5)) || { echo "$complaint" >&2; exit 1; }
		sleep 0.06
	done
}

reports() {
	[[ $(curl --silent --insecure --fail --max-time 5 "https://$1") == *"$2"* ]]
}

await "CoreDNS does not resolve kubernetes.default at $dns" resolves
[ "$scheduler" ] || exit 0
await "the scheduler is not ready" reports "$scheduler/readyz" ok
await "the controller manager has not started its controllers" reports "$controllers/healthz?verbose" "$started"
