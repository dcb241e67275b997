# A new API server has no roles at first. These two would take CPU from it, be
# refused, and back off for seconds, so they are held back until it makes them.
(
	cd /etc/kubernetes
	mkdir -p held
	shopt -s nullglob
	for pod in manifests/kube-{controller-manager,scheduler}.y[a]ml; do mv "$pod" held/; done
)
