# Prints the node's images as Kubernetes sees them, its containers, and last every name that containerd has.
crictl images --output=json
crictl ps --all --output=json
ctr --namespace k8s.io images ls
