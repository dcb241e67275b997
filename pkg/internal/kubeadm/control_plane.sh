# Runs those of kubeadm's phases that need no API server. On a node that has run
# them before, it replaces the control plane and keeps etcd's data.
if [ -e /var/lib/kubelet/config.yaml ]; then
	systemctl stop kubelet
	systemctl start containerd
	# A container that the kubelet was just starting cannot be removed until it has started.
	until complaint=$(crictl pods --quiet --label tier=control-plane | xargs -r crictl rmp --force 2>&1); do
		((SECONDS < 120)) || { echo "$complaint" >&2; exit 1; }
		sleep 0.2
	done
	rm -rf /var/lib/kubelet/config.yaml /var/lib/kubelet/pki/kubelet-client-*
fi

# kubeadm keeps what it finds, even if it has expired or names an old address.
cd /etc/kubernetes
rm -rf held ./*.conf pki/apiserver* pki/front-proxy-client.* pki/etcd
[ -e /var/lib/etcd/member ] || rm -f pki/sa.* pki/front-proxy-ca.*

# With no systemctl in sight, kubeadm spares systemd two slow reloads.
GOGC=off PATH=/usr/local/bin kubeadm init --config "$config" \
	--skip-phases=preflight,wait-control-plane,upload-config,upload-certs,mark-control-plane,bootstrap-token,kubelet-finalize,addon,show-join-command >/dev/null

# A new API server has no roles at first. These two would take CPU from it, be
# refused, and back off for seconds, so they are held back until it makes them.
if [ ! -e /var/lib/etcd/member ]; then
	mkdir held
	mv manifests/kube-{controller-manager,scheduler}.yaml held/
fi
