# Freezes the containers of $namespaces, or of all, but for those in $spared.
# Each is listed in $paused first. It fails unless all of them end up frozen.
set -f
touch "$paused"
# A container that the kubelet was just starting shows up late, and one that has just ended cannot be frozen.
for ((round = 0; ; round++)); do
	wanted=
	for namespace in ${namespaces:-.*}; do wanted+=$(crictl ps --all --quiet --namespace "^$namespace\$")$'\n'; done
	tasks=$(ctr --namespace k8s.io tasks ls)
	awake=
	while read -r id _ state; do
		[[ $state != PAUSED && $state != STOPPED && $wanted = *"$id"$'\n'* && ${spared-} != *"$id"* ]] || continue
		awake=$id
		grep -qx "$id" "$paused" || echo "$id" >>"$paused"
		complaint=$(ctr --namespace k8s.io tasks pause "$id" 2>&1) || sleep 0.1
	done <<<"$tasks"
	[ "$awake" ] || break
	((round < 20)) || { echo "could not freeze the container $awake: $complaint" >&2 && exit 1; }
done
wc -l <"$paused"
