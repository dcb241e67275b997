# The root file system of hosts that exist before devk comes: Debian with systemd and sshd.
packages+=(mmdebstrap openssh-client)
export HOST_ROOT=$shared/host-root.tar

prepare_hosts() {
	[ ! -e "$HOST_ROOT" ] || return 0
	say "fetching the system of the SSH hosts"
	mkdir -p "$shared"
	mmdebstrap --quiet --variant=minbase --format=tar --aptopt='Acquire::Check-Valid-Until "false"' \
		--include=systemd,dbus,openssh-server,sudo,iptables,nftables,iproute2,curl,ca-certificates,procps \
		bookworm "$HOST_ROOT.partial"
	mv "$HOST_ROOT.partial" "$HOST_ROOT"
}

# lab-host-image makes the image lab-host, once. It fences off the kernel as a node's does, and moves no folder to /var.
start_hosts() {
	mkdir "$LAB/host-image"
	sed 's|/run/devk|/run/lab|g; s|devk.target|multi-user.target|; /^for folder in/,/^done/d' "$repo/deploy/container/usr/local/lib/devk/container-init" >"$LAB/host-image/lab-init"
	cat >"$LAB/host-image/Dockerfile" <<-'DOCKERFILE'
		FROM lab-host:root
		COPY lab-init /sbin/
		RUN chmod +x /sbin/lab-init && rm -f /etc/ssh/ssh_host_* && : >/etc/machine-id && \
			useradd --create-home --password '*' ops && echo 'ops ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ops && \
			echo 'AuthorizedKeysFile /etc/ssh/lab_keys' >/etc/ssh/sshd_config.d/lab.conf && \
			sed -i 's|^ExecStartPre=|ExecStartPre=/bin/sh -c "test -e /etc/ssh/ssh_host_ed25519_key \|\| ssh-keygen -qN \\"\\" -t ed25519 -f /etc/ssh/ssh_host_ed25519_key"\n&|' /lib/systemd/system/ssh.service && \
			for unit in systemd-binfmt.service proc-sys-fs-binfmt_misc.automount systemd-modules-load.service systemd-sysctl.service modprobe@.service \
				sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount systemd-pstore.service getty.target timers.target e2scrub_reap.service; do \
				ln -sf /dev/null /etc/systemd/system/$unit; done
	DOCKERFILE
	cat >"$LAB/bin/lab-host-image" <<-SCRIPT
		#!/bin/sh -e
		exec 9<$LAB/host-image && flock 9
		! docker image inspect lab-host >/dev/null 2>&1 || exit 0
		docker import $HOST_ROOT lab-host:root
		docker build --quiet --network=none --tag=lab-host $LAB/host-image
	SCRIPT
	chmod +x "$LAB/bin/lab-host-image"
}
