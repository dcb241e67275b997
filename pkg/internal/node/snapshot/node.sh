# A node's side of the snapshot $name. _baseline has no volumes or images.
volumes=/var/lib/devk/volumes saved=/var/lib/devk/snapshots/$name work=/var/lib/devk/restore

# The lock outlasts a devk that was killed.
exec 9>/run/devk/snapshot.lock
flock 9

# mounts_in FOLDER... lists what is mounted at or below them. A bind mount from the same
# disk has the same device number, so rm's --one-file-system would not stop at it.
mounts_in() {
	local folder
	for folder in "$@"; do
		findmnt --raw --noheadings --output TARGET | awk -v folder="$(readlink -m "$folder")/" 'index($0 "/", folder) == 1'
	done
}
refuse_mounts() {
	local found
	found=$(mounts_in "$@") || exit 1
	[ -z "$found" ] || { printf '%b\n' "$found" >&2 && exit 3; }
}
check_mounts() { refuse_mounts $volumes $work "$saved"; }
remove() {
	refuse_mounts "$1"
	rm -rf "$1"
}
images() { ctr --namespace k8s.io images "$@"; }

# An image is kept under a second name that is no valid reference, so Kubernetes never lists that.
pinned() { echo "devk.invalid/SNAPSHOT/$1/"; }
copy_name() { images tag --local --force --skip-reference-check "$1" "$2" >/dev/null; }
names() { images ls | sed 1d | while read -r image _ digest _; do echo "$image $digest"; done; }

unpin() {
	images ls --quiet | { grep -F "$(pinned "$1")" || true; } | xargs -r ctr --namespace k8s.io images rm >/dev/null
}

# retag FROM [UNDO] points names at the images that FROM has pinned, and pins under UNDO what they pointed at.
retag() {
	local all prefix
	all=$'\n'$(names)$'\n' prefix=$(pinned "$1")
	while read -r pin digest; do
		image=${pin#"$prefix"}
		[[ $image != "$pin" && $all != *$'\n'"$image $digest"$'\n'* ]] || continue
		[[ ! ${2-} || $all != *$'\n'"$image "* ]] || copy_name "$image" "$(pinned "$2")$image"
		copy_name "$pin" "$image"
	done <<<"$all"
}

copy() {
	mkdir -p "$1" "$2"
	cp --archive --reflink=auto "$1/." "$2"
}

# lasting prints where the files lie of each folder that hostPath volumes commonly use. It leaves
# out one with a mount of the user's at or in it, and all those of a host that exists without devk.
lasting() {
	local folder kept
	[ ! -e /var/lib/devk-host ] || return 0
	for folder in /data /tmp/hostpath-provisioner /tmp/hostpath_pv; do
		kept=/var/lib/devk/folders$folder
		if [ "$folder" -ef "$kept" ]; then
			[ -n "$(mounts_in "$folder" "$kept" | grep -vxF "$folder")" ] || echo "$kept"
		elif [[ ! -L $folder && ! $(mounts_in "$folder") ]]; then
			echo "$folder"
		fi
	done
}

# move_all FROM TO moves what is in a folder, which may itself be mounted.
move_all() {
	mkdir -p "$1" "$2"
	find "$1" -mindepth 1 -maxdepth 1 -exec mv --target-directory="$2" {} +
}

discard() {
	remove "$saved"
	unpin "$name"
}

save() {
	discard
	copy $volumes "$saved/volumes" || { discard; exit 1; }
	for folder in $(lasting); do copy "$folder" "$saved/folders/${folder##*/}" || { discard; exit 1; }; done
	for image in $(images ls --quiet); do
		case $image in
		*/SNAPSHOT/* | sha256:* | registry.k8s.io/kube-* | registry.k8s.io/etcd:* | registry.k8s.io/pause:*) ;;
		*) copy_name "$image" "$(pinned "$name")$image" ;;
		esac
	done
	sync --file-system "$saved"
}

tidy() {
	[ -e $work ] || return 0
	[ ! -e $work/pins ] || unpin _undo
	remove $work
}

# stage does all that takes room or may fail, before anything changes.
stage() {
	check_mounts
	tidy
	mkdir -p $volumes $work/new
	[ "$name" != _baseline ] || return 0
	[ -d "$saved/volumes" ] || { echo "the node has lost its part of the snapshot" >&2; exit 1; }
	copy "$saved/volumes" $work/new || { tidy; exit 1; }
	for folder in $(lasting); do
		[ ! -d "$saved/folders/${folder##*/}" ] || copy "$saved/folders/${folder##*/}" "$work/folders/new$folder" || { tidy; exit 1; }
	done
	sync --file-system $work
}

# halt leaves running only what stores objects, or just follows them.
halt() {
	systemctl stop kubelet
	spared=$(crictl pods --quiet --namespace '^kube-system$' --name "^(${1:-etcd|kube-apiserver|kube-proxy|coredns})-") remove_pods
}

halt_all() { halt etcd; }

# Once they are aside, nothing that runs on half-restored objects can touch the volumes.
set_aside() {
	check_mounts
	mv $volumes $work/old
	for folder in $(lasting); do
		[ ! -d "$work/folders/new$folder" ] || move_all "$folder" "$work/folders/old$folder"
	done
}

install_staged() {
	remove $volumes
	mv $work/new $volumes
	: >$work/installing
	for folder in $(lasting); do
		[ ! -d "$work/folders/new$folder" ] || move_all "$work/folders/new$folder" "$folder"
	done
	[ "$name" = _baseline ] || { : >$work/pins && retag "$name" _undo; }
}

# Pods begin anew, and so does their scratch space.
empty_scratch() {
	shopt -s nullglob
	for folder in /var/lib/kubelet/pods/*/volumes/kubernetes.io~empty-dir/*/; do
		# One in memory is itself a mount.
		[ -n "$(mounts_in "$folder" | grep -vxF "$(readlink -m "$folder")")" ] || find "$folder" -xdev -mindepth 1 -delete
	done
}

put_back() {
	[ ! -e $work/pins ] || retag _undo
	for folder in $(lasting); do
		[[ ! -e $work/installing || ! -d $work/folders/old$folder ]] || find "$folder" -mindepth 1 -delete
	done
	rm -f $work/installing
	for folder in $(lasting); do
		[ ! -d "$work/folders/old$folder" ] || move_all "$work/folders/old$folder" "$folder"
	done
	[ -e $work/old ] || return 0
	remove $volumes
	mv $work/old $volumes
}
