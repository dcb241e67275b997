# Leaves the host as claim.sh found it. Each step looks before it acts, and the
# record goes last, so a removal that was cut short can be run again.
[ -e $state/manifest ] || exit 0
lock
[ -e $state/manifest ] || exit 0
rm -f $state/installed

clean_network() {
	local link address family
	for link in cni0 flannel.1 flannel-v6.1; do
		if [ -e /sys/class/net/$link ] && is_new link $link; then ip link delete $link; fi
	done
	for family in -4 -6; do ip $family route flush proto 173 2>/dev/null || true; done
	# The shared address of control planes, and those of load balancers.
	while read -r _ link _ address _; do
		if [[ $address = */32 ]] && is_new address "$address" && grep -qswF "${address%/*}" /etc/devk/{agent.json,endpoint,load-balancer}; then
			ip address delete "$address" dev "$link"
		fi
	done < <(ip -4 -oneline address show)
	clean_firewall
}

clean_hosts_file() {
	local file
	file=$(readlink -f /etc/hosts)
	grep -qsE '^# (BEGIN|END) (.* of )?devk' "$file" || return 0
	cp -a "$file" "$file.devk"
	with_block devk <"$file" | with_block 'Services of devk' | with_block 'files of devk' >"$file.devk"
	# If nobody else has edited it, it gets its own ending back too.
	if [ -e $state/hosts ] && [ "$(<"$file.devk")" = "$(<$state/hosts)" ]; then cat $state/hosts >"$file.devk"; fi
	# A bind mount cannot be replaced.
	mv "$file.devk" "$file" 2>/dev/null || { cat "$file.devk" >"$file" && rm "$file.devk"; }
}

mounts_in() { findmnt --raw --noheadings --output TARGET | awk -v folder="$1/" 'index($0, folder) == 1' | sort -r; }

# empty_out FOLDER never reaches into a volume that a pod had mounted.
empty_out() {
	local folder target
	[ -d "$1" ] || return 0
	folder=$(readlink -f "$1")
	mounts_in "$folder" | while read -r target; do
		printf -v target %b "$target"
		umount "$target" 2>/dev/null || umount --lazy "$target" 2>/dev/null || true
	done
	[ -z "$(mounts_in "$folder")" ] || { echo "cannot unmount $(mounts_in "$folder")" >&2; exit 1; }
	find "$folder" -mindepth 1 -maxdepth 1 ! -name lost+found -exec rm -rf --one-file-system {} +
}

# A bind mount of the parent alone shows what lies under a mount.
bound_to_itself() {
	# shellcheck disable=SC2016 # The inner shell expands them.
	unshare --mount sh -c 'above=$(stat -c %d:%i "$1") && mount --bind "${1%/*}" /mnt && [ "$above" = "$(stat -c %d:%i "/mnt/${1##*/}")" ]' sh "$1"
}

discard() {
	[ -e "$1" ] || [ -L "$1" ] || return 0
	if [ ! -L "$1" ]; then
		# What was mounted there since is the host's, unless the kubelet has bound its folder onto itself.
		if mountpoint -q "$1" && ! bound_to_itself "$1"; then return 0; fi
		empty_out "$1"
		! mountpoint -q "$1" || umount "$1" 2>/dev/null || return 0
	fi
	rm -rf --one-file-system "$1"
}

clean_files() {
	local kind path
	while read -r path; do
		if [ "$path" ] && is_new file "$path"; then discard "$path"; fi
	done < <(named_files)
	while read -r kind path; do
		case $kind in
		new) discard "$path" ;;
		empty) empty_out "$path" ;;
		aside) if [ -e "$path.before-devk" ] || [ -L "$path.before-devk" ]; then discard "$path" && mv -T "$path.before-devk" "$path"; fi ;;
		esac
	done <$state/manifest
	sed -n 's/^parent //p' $state/manifest | sort -ru | xargs -r rmdir 2>/dev/null || true
}

halt_node now
# From here on, units of those names may be the host's again.
rm -f $state/taken
clean_network
clean_hosts_file
[ ! -s /etc/devk/trusted.crt ] || : >$state/trusted
clean_files
if [ -e $state/trusted ]; then
	if type -P update-ca-trust; then update-ca-trust; elif type -P update-ca-certificates; then update-ca-certificates --fresh; fi >/dev/null
fi

while read -r kind setting value; do
	[[ $kind != sysctl || $(<"$setting") = "$value" ]] || echo "$value" 2>/dev/null >"$setting" || true
done <$state/before
find /sys/fs/cgroup/{,*/}kubepods.slice -depth -type d -delete 2>/dev/null || true
systemctl daemon-reload
systemctl reset-failed 'devk*' 'kubelet.service*' 'containerd.service*' 'cri-containerd-*' 'kubepods*' 2>/dev/null || true
mv -T $state $state.removed
rm -rf $state.removed $state.draft-*
