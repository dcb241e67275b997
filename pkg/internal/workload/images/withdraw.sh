# Prints $name if the node has it, and removes it unless it is a digest.
found=$(ctr --namespace k8s.io images ls --quiet "name==\"$name\"")
[[ ! $found || $name = *@* ]] || ctr --namespace k8s.io images rm "$name" >/dev/null
echo "$found"
