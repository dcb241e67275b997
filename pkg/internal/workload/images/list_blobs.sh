# ctr lists only the blobs of Kubernetes' namespace, and only the files have exact sizes.
ctr --namespace k8s.io content ls --quiet | sed 's/^sha256://' |
	{ cd /var/lib/containerd/io.containerd.content.v1.content/blobs/sha256 && xargs -r stat --format='%n %s' || true; } 2>/dev/null
