# The lab's libvirt daemon. It sees none of the host's domains, networks or pools.
packages+=(qemu-system-x86 qemu-utils libvirt-daemon-system libvirt-clients dnsmasq-base ovmf openssh-client procps)

prepare_vm() {
	local home
	home=$(mktemp -d)
	# A socket that is not there keeps devk from asking the machine's own daemon.
	DEVK_HOME=$home "$repo/bin/devk" start --download-only --driver=kvm2 --kvm-qemu-uri="qemu+unix:///system?socket=$home/none"
	rm -r "$home"
}

start_vm() {
	# Base disks take minutes to emulate, so they outlive the lab for a day.
	local kept=$shared/libvirt folder
	for folder in /etc/libvirt /var/lib/libvirt /var/cache/libvirt /var/log/libvirt; do
		mkdir -p $folder
		mount -t tmpfs -o mode=755 tmpfs $folder
	done
	mkdir -p "$kept" /var/lib/libvirt/images
	find "$kept" -mindepth 2 -mtime +0 -delete
	mount --bind "$kept" /var/lib/libvirt/images

	# Without VT-x or AMD-V a KVM device boots no guest, and can make libvirt probe
	# QEMU anew for each request, which takes seconds. So the lab hides it.
	if [ -e /dev/kvm ] && grep -q ^flags /proc/cpuinfo && ! grep -qwE 'vmx|svm' /proc/cpuinfo; then
		install -m 600 /dev/null "$LAB/no-kvm"
		mount --bind "$LAB/no-kvm" /dev/kvm
	fi

	# The host's cgroups and security modules are not the lab's to change.
	cat >/etc/libvirt/qemu.conf <<-CONF
		cgroup_controllers = []
		namespaces = []
		security_driver = "none"
		max_core = 0
	CONF
	cat >/etc/libvirt/libvirtd.conf <<-CONF
		auth_unix_rw = "none"
		unix_sock_group = "libvirt"
		unix_sock_rw_perms = "0770"
	CONF
	setsid -f virtlogd </dev/null >>"$LAB/libvirt.log" 2>&1
	setsid -f libvirtd </dev/null >>"$LAB/libvirt.log" 2>&1
	export LIBVIRT_DEFAULT_URI=qemu:///system
	await libvirtd "$LAB/libvirt.log" test -S /run/libvirt/libvirt-sock
}
