# Functions for the changes that follow.
applied=/etc/devk/applied
mkdir -p $applied /run/devk

# begin NAME DIGEST PATTERN... succeeds if the change is still to be made. It sets $updating
# if another version was made before. The lock outlasts a devk that was killed.
begin() {
	exec 9>"/run/devk/$1.lock"
	flock 9
	updating=
	[ -e "$applied/$1" ] || return 0
	local pattern lost=
	for pattern in "${@:3}"; do compgen -G "$pattern" >/dev/null || lost=yes; done
	[[ $lost || $(<"$applied/$1") != "$2" ]] || return 1
	updating=yes
	: >"$applied/$1"
}

finish() {
	echo "$2" >"$applied/$1"
	echo "applied $1"
	exec 9>&-
}

# This comes last, since a script may make the node forget a change.
list_finished() {
	local record digest
	for record in "$applied"/*; do
		if read -r digest 2>/dev/null <"$record"; then echo "finished ${record##*/} $digest"; fi
	done
}
trap list_finished EXIT

unpack() {
	base64 -d | tar -x -m -C / --keep-directory-symlink --no-overwrite-dir
}

# A node takes commands before systemd is up.
systemctl() {
	local tries=0
	until [ -S /run/systemd/private ] || ((tries++ > 3000)); do sleep 0.01; done
	command systemctl "$@"
}

# remove_pods FILTER... leaves those in $spared, and needs the kubelet stopped. A
# container that it was just starting cannot be removed until it has started.
remove_pods() {
	local complaint
	until complaint=$(crictl pods --quiet "$@" | { grep -vxF "${spared:-none}" || true; } | xargs -r crictl rmp --force 2>&1); do
		((SECONDS < 120)) || { echo "$complaint" >&2; exit 1; }
		sleep 0.2
	done
}
