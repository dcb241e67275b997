# A node keeps only the unpacked form of the layers that it pulls.
ctr() { command ctr --namespace k8s.io "$@"; }
if [ -z "$(ctr images check --quiet "name==\"$1\"")" ]; then
	set -a; [ ! -e /etc/devk/proxy.env ] || . /etc/devk/proxy.env; set +a
	digest=$(ctr images ls "name==\"$1\"" | awk 'NR == 2 { print $3 }')
	ctr content fetch --hosts-dir /etc/containerd/certs.d --platform "linux/$2" "${1%@*}@$digest" >/dev/null
	[[ $1 = *@* ]] || ctr images rm "$1@$digest" >/dev/null
fi
ctr images export --local --platform "linux/$2" - "$1"
