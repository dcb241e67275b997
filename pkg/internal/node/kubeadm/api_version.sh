# This is a script that sets $api to the first line of a document for this kubeadm.
api=$(kubeadm config print init-defaults | grep '^apiVersion: kubeadm\.k8s\.io/' | tail -n 1)
relabel() { sed "s|^apiVersion: kubeadm\.k8s\.io/.*|$api|" "$@"; }
