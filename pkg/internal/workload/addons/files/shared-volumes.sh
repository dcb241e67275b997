# Gives a claim that several pods share a volume, which the provisioner refuses to do. All
# of those pods then run on the node of the first. The provisioner removes the volume like any other.
[ "${1-}" != release ] || exit 0

make_folder() {
	local image
	if [ "$1" = "$node" ]; then
		install -d -m 777 "$2"
		return
	fi
	image=$(kubectl get configmap --namespace=local-path-storage local-path-config --output='jsonpath={.data.helperPod\.yaml}' | sed -n 's/.*image: "\([^"]*\)".*/\1/p')
	kubectl run "shared-$RANDOM" --namespace=local-path-storage --image="$image" --restart=Never --rm --attach --quiet --overrides='{"spec": {
		"nodeName": "'"$1"'", "tolerations": [{"operator": "Exists"}], "volumes": [{"name": "all", "hostPath": {"path": "'"${2%/*}"'", "type": "DirectoryOrCreate"}}],
		"containers": [{"name": "helper", "image": "'"$image"'", "command": ["mkdir", "-p", "-m", "777", "/all/'"${2##*/}"'"], "volumeMounts": [{"name": "all", "mountPath": "/all"}]}]}}'
}

provide() {
	local rows class kind volume namespace name uid modes size chosen folder
	rows=$(kubectl get persistentvolumeclaims --all-namespaces --output=jsonpath='{range .items[?(@.status.phase=="Pending")]}{.spec.storageClassName}|{.spec.volumeMode}|{.spec.volumeName}|{.metadata.namespace}|{.metadata.name}|{.metadata.uid}|{.spec.accessModes}|{.spec.resources.requests.storage}|{.metadata.annotations.volume\.kubernetes\.io/selected-node}{"\n"}{end}')
	while IFS='|' read -r class kind volume namespace name uid modes size chosen; do
		[[ $class = standard && $kind = Filesystem && ! $volume && $modes = *Many* && $chosen ]] || continue
		folder=/var/lib/devk/volumes/pvc-${uid}_${namespace}_$name
		make_folder "$chosen" "$folder" </dev/null
		kubectl apply --server-side --filename=- <<-VOLUME
			apiVersion: v1
			kind: PersistentVolume
			metadata: {name: "pvc-$uid", annotations: {pv.kubernetes.io/provisioned-by: rancher.io/local-path, local.path.provisioner/selected-node: "$chosen"}}
			spec: {storageClassName: standard, accessModes: $modes, capacity: {storage: "$size"}, persistentVolumeReclaimPolicy: Delete,
			  claimRef: {namespace: "$namespace", name: "$name", uid: "$uid"}, hostPath: {path: "$folder", type: DirectoryOrCreate},
			  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: ["$chosen"]}]}]}}}
		VOLUME
	done <<<"$rows"
}

follow provide '/api/v1/persistentvolumeclaims?'
