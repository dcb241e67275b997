# Docker and Podman, with all their state in the lab's folder.
packages+=(iproute2 iptables nftables podman netavark aardvark-dns runc)
command -v dockerd >/dev/null || packages+=(docker.io)

start_engines() {
	export DOCKER_HOST=unix://$LAB/docker.sock DOCKER_CONFIG=$LAB/docker-config
	mkdir -p "$DOCKER_CONFIG"
	echo '{}' | tee "$DOCKER_CONFIG/config.json" >"$LAB/daemon.json"
	# Tests restart the engine with this.
	cat >"$LAB/bin/lab-dockerd" <<-SCRIPT
		#!/bin/sh
		setsid -f dockerd --config-file $LAB/daemon.json --host $DOCKER_HOST --data-root $LAB/docker \
			--exec-root $LAB/exec --pidfile $LAB/docker.pid --dns $LAB_IP \
			--exec-opt native.cgroupdriver=cgroupfs --cgroup-parent ${LAB##*/} </dev/null >>$LAB/docker.log 2>&1
	SCRIPT
	chmod +x "$LAB/bin/lab-dockerd"
	lab-dockerd

	export CONTAINERS_CONF=$LAB/containers.conf CONTAINERS_STORAGE_CONF=$LAB/storage.conf
	cat >"$CONTAINERS_CONF" <<-CONF
		[containers]
		default_ulimits = []
		log_driver = "k8s-file"
		[engine]
		cgroup_manager = "cgroupfs"
		events_logger = "none"
		lock_type = "file"
		runtime = "runc"
		image_copy_tmp_dir = "$LAB"
		[network]
		network_backend = "netavark"
		network_config_dir = "$LAB/podman-networks"
	CONF
	cat >"$CONTAINERS_STORAGE_CONF" <<-CONF
		[storage]
		driver = "overlay"
		graphroot = "$LAB/podman"
		runroot = "/run/containers/storage"
	CONF
	await dockerd "$LAB/docker.log" docker version
}
