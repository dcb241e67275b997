lock
ctr --namespace k8s.io images import --local --discard-unpacked-layers - >/dev/null
sync --file-system "$state" "$state/bin/" "$containerd"
: >"$state/installed"
