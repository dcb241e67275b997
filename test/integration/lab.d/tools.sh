# What tests put in and around a cluster.
packages+=(busybox-static curl dnsmasq-base docker-registry openssh-client tinyproxy-bin xz-utils)

start_tools() {
	export TOOLBOX_ARCHIVE=$LAB/toolbox.tar
	"$repo/scripts/toolbox-image" >"$TOOLBOX_ARCHIVE"
}
