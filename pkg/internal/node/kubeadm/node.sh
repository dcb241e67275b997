# Runs kubeadm's phases for the node's roles. On a node that has run them before,
# it replaces the static pods and keeps etcd's data.
if [ -e /var/lib/kubelet/kubeadm-flags.env ]; then
	join=
	systemctl stop kubelet
	systemctl start containerd
	remove_pods --label tier=control-plane
	rm -rf /var/lib/kubelet/config.yaml /var/lib/kubelet/pki/kubelet-client-*
fi

# With no systemctl in sight, kubeadm spares systemd two slow reloads.
kubeadm=$(type -P kubeadm)
kubeadm() { GOGC=off PATH=${kubeadm%/*} "$kubeadm" "$@" >/dev/null; }

# kubeadm keeps what it finds, even if it has expired or names an old address.
cd /etc/kubernetes
mkdir -p manifests
rm -rf held pki/apiserver* pki/front-proxy-client.* pki/etcd/{server,peer,healthcheck-client}.*

if [ "$control_plane" ]; then
	rm -f ./*.conf
	skip=preflight,wait-control-plane,upload-config,upload-certs,mark-control-plane,bootstrap-token,kubelet-finalize,addon,show-join-command
	[ "$etcd" ] || skip+=,etcd
	kubeadm init --config "$config" --skip-phases=$skip
elif [ "$join" ]; then
	kubeadm join --config /etc/devk/join.yaml --skip-phases=preflight,kubelet-wait-bootstrap
	rm -f bootstrap-kubelet.conf
else
	# kubeadm takes a CA with no key for an external one, and would ask for its certificates.
	mv pki/ca.crt pki/ca.aside
	if [ "$etcd" ]; then
		for certificate in server peer healthcheck-client; do kubeadm init phase certs etcd-$certificate --config "$config"; done
		kubeadm init phase etcd local --config "$config"
	fi
	kubeadm init phase kubelet-start --config "$config"
	mv pki/ca.aside pki/ca.crt
fi

# Where no process may lower its OOM score, as under a rootless engine, the kubelet would sleep for 0.2 s over trying.
if ! (echo -999 >/proc/self/oom_score_adj) 2>/dev/null && ! grep -q ^oomScoreAdj: /var/lib/kubelet/config.yaml; then
	echo "oomScoreAdj: $(</proc/1/oom_score_adj)" >>/var/lib/kubelet/config.yaml
fi
