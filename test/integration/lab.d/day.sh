# Helm and the addons' images, for the tests of a developer's day.
packages+=(time git openssl)

prepare_day() {
	local helm=4.2.0 addons=registry,metrics-server,ingress,gateway home
	if ! command -v helm >/dev/null; then
		say "installing Helm $helm into $shared"
		mkdir -p "$shared/bin"
		if command -v micromamba >/dev/null; then
			micromamba create --yes --quiet --no-deps --prefix "$shared/helm" --channel conda-forge "kubernetes-helm==$helm" >&2
			ln -sf "$shared/helm/bin/helm" "$shared/bin/"
		else
			GOBIN=$shared/bin go install "helm.sh/helm/v4/cmd/helm@v$helm"
		fi
	fi
	[ -z "${DEVK_LAB_SLOW-}" ] || addons+=,buildkit,flannel
	home=$(mktemp -d)
	DEVK_HOME=$home "$repo/bin/devk" start --download-only --driver=docker --addons="storage,$addons"
	rm -r "$home"
}
