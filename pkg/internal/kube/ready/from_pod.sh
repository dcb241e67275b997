# The check borrows the network of a pod that is there, since it may have no image to run.
pod=$(ip netns list | sed -n '1s/ .*//p')
[ -n "$pod" ] || { echo "no pod is running" >&2; exit 1; }
export dns query patience
export -f resolves
nsenter --net="/run/netns/$pod" bash -c resolves 2>/dev/null || { echo "no answer from CoreDNS at $dns" >&2; exit 1; }
nsenter --net="/run/netns/$pod" curl --silent --show-error --insecure --max-time 5 --output /dev/null "https://$api/livez"
