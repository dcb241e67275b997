# What the controller $controller begins with. It runs on the first node, as the administrator.
set -euo pipefail
export KUBECONFIG=/etc/kubernetes/admin.conf HOME=/run/devk

# follow FUNCTION COLLECTION... calls the function whenever one of them changes. It ends with the first watch that does.
follow() {
	local server collection pem=/run/devk/$controller.pem
	server=$(sed -n 's|^ *server: https://||p' $KUBECONFIG)
	# At boot, this waits for the API server at next to no cost.
	until (: <"/dev/tcp/${server%:*}/${server##*:}") 2>/dev/null; do sleep 1; done
	sed -n 's/^ *client-\(certificate\|key\)-data: //p' $KUBECONFIG | while read -r part; do base64 -d <<<"$part"; done | install -m 600 /dev/stdin "$pem"
	# A watch stays for good, and curl takes a tenth of kubectl's memory.
	local watches=()
	for collection in "${@:2}"; do watches+=("https://$server$collection&watch=true"); done
	while read -r _; do
		while read -r -t 0.05 _; do :; done
		"$1"
	done < <(exec curl --silent --no-progress-meter --fail --fail-early --no-buffer --parallel --parallel-immediate --noproxy '*' --cacert /etc/kubernetes/pki/ca.crt --cert "$pem" "${watches[@]}")
}
