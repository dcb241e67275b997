# A guest like the computers that people have: systemd, cgroup v2, and users who are not root. It needs DEVK_LAB_DOCKER=current.
laptop=$shared/laptop
[ -z "${DEVK_LAB_LAPTOP-}" ] || packages+=(mmdebstrap e2fsprogs qemu-system-x86 openssh-client)

# The disk is kept, with its engines' node images and a cache that has the lab's Kubernetes.
prepare_laptop() {
	[ "${DEVK_LAB_LAPTOP-}" ] && [ ! -e "$laptop/disk" ] || return 0
	say "making the laptop's disk in $laptop"
	local root=$laptop/root
	rm -rf "$laptop"
	mkdir -p "$laptop"
	mmdebstrap --quiet --variant=minbase --aptopt='Acquire::Check-Valid-Until "false"' --include=linux-image-cloud-amd64 \
		--include=systemd-sysv,udev,dbus-user-session,libpam-systemd,openssh-server,iproute2,iptables,procps,apparmor,curl \
		--include=runc,podman,netavark,aardvark-dns,rootlesskit,slirp4netns,uidmap bookworm "$root"
	cp "$root"/boot/vmlinuz-* "$laptop/kernel"
	cp "$root"/boot/initrd.img-* "$laptop/initrd"
	cp "$shared"/docker/bin/* "$root/usr/local/bin/"
	ssh-keygen -qN '' -t ed25519 -f "$laptop/key"
	cp "$laptop/key.pub" "$root/etc/ssh/lab_keys"
	chroot "$root" bash <"$here/lab.d/laptop/set-up.sh"

	DEVK_HOME=$laptop/home "$repo/bin/devk" bundle save --driver=docker "$laptop/bundle"
	DEVK_HOME=$laptop/home DEVK_CACHE=$root/home/dev/.devk/cache "$repo/bin/devk" bundle load "$laptop/bundle"
	chroot "$root" chown -R dev: /home/dev
	mke2fs -q -t ext4 -d "$root" "$laptop/disk.partial" 24G
	mv "$laptop/disk.partial" "$laptop/disk"
	rm -rf "$root" "${laptop:?}/home" "$laptop/bundle"
}

# lab-laptop-boot runs the guest until it is ended, and lab-laptop USER COMMAND... runs a command there, as root or dev.
# Its processor has no AVX, which is slower to emulate than the plain code that it replaces.
start_laptop() {
	cat >"$LAB/bin/lab-laptop-boot" <<-SCRIPT
		#!/bin/sh
		exec qemu-system-x86_64 -machine q35 -accel tcg,tb-size=1024 -cpu Nehalem -smp 2 -m 6g -nodefaults -display none -device virtio-rng-pci \
			-kernel $laptop/kernel -initrd $laptop/initrd -append 'root=/dev/vda rw console=ttyS0 mitigations=off' -serial file:$LAB/laptop.log \
			-drive file=$laptop/disk,format=raw,if=virtio,cache=unsafe -nic user,model=virtio-net-pci,hostfwd=tcp:127.0.0.1:2222-:22
	SCRIPT
	cat >"$LAB/bin/lab-laptop" <<-SCRIPT
		#!/bin/sh
		exec ssh -F none -i $laptop/key -p 2222 -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=error \
			-o ConnectTimeout=30 -o BatchMode=yes 127.0.0.1 -l "\$@"
	SCRIPT
	chmod +x "$LAB"/bin/lab-laptop{,-boot}
}
