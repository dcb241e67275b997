# The controller manager exits if the API server is unhealthy for 10 s, and the kubelet then pauses for
# up to five minutes. It pauses only while the container that exited is there.
listed() { crictl ps --quiet --name '^kube-controller-manager$' "$@"; }
last=$(listed --all --latest)
[[ $last && ! $(listed) && $(crictl logs --tail 3 "$last" 2>&1) = *'failed to wait for apiserver being healthy'* ]] || exit 0
listed --all --state exited | xargs -r crictl rm --keep-logs
