systemctl stop kubelet
systemctl start containerd
remove_pods --label tier=control-plane
rm -rf /etc/devk/applied/kubernetes /etc/kubernetes/manifests/etcd.yaml /var/lib/etcd/member
