# Today's Docker, which keeps images in containerd. It is the lab's engine once it has been prepared.
# DEVK_LAB_DOCKER=current prepares it, and DEVK_LAB_DOCKER=system takes the system's all the same.
current_docker=$shared/docker
[ ! -e "$current_docker/bin/docker" ] || export DEVK_LAB_DOCKER=${DEVK_LAB_DOCKER:-current}
[ "${DEVK_LAB_DOCKER-}" != current ] || packages+=(gcc libc6-dev pkg-config libseccomp-dev)

prepare_docker() {
	[ "${DEVK_LAB_DOCKER-}" = current ] && [ ! -e "$current_docker/bin/docker" ] || return 0
	command -v micromamba >/dev/null || { say "Docker's client comes from conda-forge: install micromamba"; exit 1; }
	say "compiling Docker into $current_docker"
	rm -rf "$current_docker"
	mkdir -p "$current_docker"
	(
		cd "$current_docker"
		go mod init docker
		go get github.com/moby/moby/v2@v2.0.0-beta.18
		CGO_ENABLED=0 go build -mod=mod -trimpath -ldflags='-s -w' -o bin/ \
			github.com/moby/moby/v2/cmd/{dockerd,docker-proxy} github.com/containerd/containerd/v2/cmd/containerd{,-shim-runc-v2}
		GOBIN=$PWD/bin CGO_ENABLED=1 go install -trimpath -tags=seccomp github.com/opencontainers/runc@v1.5.3
		micromamba create --yes --quiet --prefix "$PWD/client" --channel conda-forge docker-cli==29.5.2 docker-buildx==0.34.1
		cp client/bin/docker-buildx client/bin/docker bin/
	) >&2
}

start_docker() {
	[ "${DEVK_LAB_DOCKER-}" = current ] || return 0
	ln -s "$current_docker"/bin/* "$LAB/bin/"
	mkdir -p "$LAB/docker-config/cli-plugins"
	ln -s "$current_docker/bin/docker-buildx" "$LAB/docker-config/cli-plugins/"
}
