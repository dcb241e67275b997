# Helm and the addons' images, for the tests of a developer's day.
packages+=(time git openssl)

# Vetting the conformance suite compiles Gateway API's module, whose definitions are the published ones.
# devk takes a file from its cache if the digest is right, and so asks no server.
cache_gateway_definitions() {
	local module file sum
	CGO_ENABLED=0 go vet -C "$repo/test/gatewayapi"
	module=$(go list -C "$repo/test/gatewayapi" -m -f '{{.Dir}}' sigs.k8s.io/gateway-api)
	for file in "$module"/config/crd/standard/*.yaml; do
		read -r sum _ < <(sha256sum "$file")
		[ -e "$DEVK_CACHE/blobs/sha256/$sum" ] || install -m 644 "$file" "$DEVK_CACHE/blobs/sha256/$sum"
	done
}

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
	cache_gateway_definitions
	home=$(mktemp -d)
	DEVK_HOME=$home "$repo/bin/devk" start --download-only --driver=docker --addons="storage,$addons"
	rm -r "$home"
}
