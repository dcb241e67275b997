# The tools that know kind, for the tests that run them against devk.

prepare_peers() {
	[ "${DEVK_LAB_PEERS-}" ] || return 0
	if [ ! -e "$shared/bin/tilt" ]; then
		command -v micromamba >/dev/null || { say "Tilt, ko and actionlint come from conda-forge: install micromamba"; exit 1; }
		micromamba create --yes --quiet --prefix "$shared/peers" --channel conda-forge tilt==0.36.3 ko==0.18.1 actionlint==1.7.12 >&2
		ln -sf "$shared"/peers/bin/{actionlint,ko,tilt} "$shared/bin/"
	fi
	(cd "$repo/test/e2eframework" && CGO_ENABLED=0 go test -c -o "$shared/bin/e2eframework.test")
}
