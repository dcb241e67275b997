(
	cd /etc/kubernetes
	shopt -s nullglob
	for pod in held/*; do mv "$pod" manifests/; done
)
