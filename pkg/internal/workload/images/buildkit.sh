# Builds the context on standard input. Arguments: BuildKit's image, the tag,
# the Dockerfile's text, and flags for buildctl. The daemon lives for one build.
exec 9>/run/devk/buildkit.lock >&2
flock 9
work=/var/lib/devk/build programs=/run/devk/buildkit daemon=
clean_up() {
	[ -z "$daemon" ] || { kill "$daemon" && wait "$daemon"; } || true
	ctr --namespace k8s.io images unmount --rm $programs >/dev/null 2>&1 || true
	rm -rf $work
}
clean_up
trap clean_up EXIT
mkdir -p $work/file $programs
tar -x -C $work --no-same-owner
printf %s "$3" >$work/file/Dockerfile
ctr --namespace k8s.io images mount "$1" $programs >/dev/null

set -a
[ ! -e /etc/devk/proxy.env ] || . /etc/devk/proxy.env
BUILDKIT_HOST=unix://$work/socket
set +a
$programs/usr/bin/buildkitd --addr "$BUILDKIT_HOST" --root /var/lib/devk/buildkit --oci-worker=false \
	--containerd-worker=true --containerd-worker-namespace=k8s.io --containerd-worker-net=host >$work/log 2>&1 9>&- &
daemon=$!
until [ -S $work/socket ]; do
	kill -0 $daemon 2>/dev/null || { cat $work/log; exit 1; }
	sleep 0.05
done
$programs/usr/bin/buildctl --wait build --progress=plain --frontend=dockerfile.v0 --opt=image-resolve-mode=local \
	--local=context=$work/context --local=dockerfile=$work/file --output="type=image,name=$2,unpack=true" "${@:4}"
