# Functions for the scripts that change a host.
umask 022
shopt -s nullglob
at_boot=/etc/systemd/system/multi-user.target.wants/devk.target

# The lock makes a command wait for what a devk that was killed left running.
lock() {
	exec 9<$state
	flock 9
}

# is_new KIND NAME succeeds for what the host did not have before devk came.
is_new() { ! grep -qxF -- "$1 $2" $state/before; }

# Lists the files that devk names after itself, in folders that it shares with the host.
named_files() { printf '%s\n' /etc/systemd/system/devk{-*,.target*} /etc/cni/net.d/*{devk,flannel}* /var/lib/cni/*/{devk,cni-loopback}*; }

stop_units() {
	local unit
	for unit; do
		! systemctl cat "$unit" >/dev/null 2>&1 || systemctl stop "$unit"
	done
}

# halt_node gently|now ends all of Kubernetes, and keeps it from starting at boot.
halt_node() {
	local programs file id process namespaces tasks=(/run/containerd/io.containerd.runtime.v2.task/k8s.io/*)
	programs=$(readlink -m $state/bin)
	rm -f $at_boot
	# Until the units are devk's, those of these names are the host's.
	[ -e $state/taken ] || return 0
	: >$state/halted
	stop_units devk.target kubelet
	namespaces=$(cat /dev/null "${tasks[@]/%//config.json}" 2>/dev/null | grep -o '/run/netns/cni-[0-9a-f-]*' | sort -u) || true
	# What is frozen cannot end.
	if [ -e /run/devk/paused ]; then
		for id in $(</run/devk/paused); do ctr --namespace k8s.io tasks resume "$id" 2>/dev/null || true; done
		rm /run/devk/paused
	fi
	[ "$1" = gently ] || systemctl kill --signal=KILL kubepods.slice 2>/dev/null || true
	for file in /etc/systemd/system/devk-*.service; do
		! is_new file "$file" || stop_units "${file##*/}"
	done
	# This has the network plug-ins undo their work. What follows does without containerd.
	if systemctl --quiet is-active containerd; then
		crictl pods --quiet | timeout 60 xargs -r -n 1 -P 8 crictl stopp >/dev/null 2>&1 || true
	fi
	stop_units containerd
	systemctl kill --signal=KILL kubepods.slice 2>/dev/null || true
	systemctl stop kubepods.slice 2>/dev/null || true
	# shellcheck disable=SC2044 # These paths hold no blanks.
	for process in $(find /proc/[0-9]*/exe -maxdepth 0 -lname "$programs/containerd-shim*" 2>/dev/null); do
		kill -KILL "${process//[^0-9]/}" 2>/dev/null || true
	done
	for file in $namespaces; do ip netns delete "${file##*/}" 2>/dev/null || true; done
}
