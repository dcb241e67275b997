# ctr lists only the blobs of Kubernetes' namespace, and only the files have exact sizes.
# On a node that has just booted, containerd may be yet to listen.
until [ -S /run/containerd/containerd.sock ] || ((SECONDS > 60)); do sleep 0.05; done
ctr --namespace k8s.io content ls --quiet | sed 's/^sha256://' |
	{ cd /var/lib/containerd/io.containerd.content.v1.content/blobs/sha256 && xargs -r stat --format='%n %s' || true; } 2>/dev/null
