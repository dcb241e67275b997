# Serves the Ingresses of the class nginx through copies of the class devk-nginx, until the cluster has
# a class of that name. If devk made that class itself, Helm would refuse to install ingress-nginx.
prefix=nginx.ingress.kubernetes.io/ mark=devk/copy-of-nginx

# The annotations that Traefik acts on.
honoured='^(affinity.*|(allow|white)list-source-range|app-root|auth-(method|realm|response-headers|secret.*|signin|type|url|tls-(secret|verify-client|pass-certificate-to-upstream))'
honoured+='|backend-protocol|canary.*|client-body-buffer-size|cors-.*|custom-(headers|http-errors)|default-backend|enable-(access-log|cors)|(force-)?ssl-redirect'
honoured+='|from-to-www-redirect|limit-(rpm|rps|burst-multiplier|connections)|(permanent|temporal)-redirect(-code)?|rewrite-target|server-alias|service-upstream'
honoured+='|proxy-(body-size|buffer.*|(connect|read|send)-timeout|http-version|max-temp-file-size|next-upstream.*|request-buffering|ssl-(name|secret|server-name|verify))'
honoured+='|session-cookie-(domain|expires|max-age|name|path|samesite|secure)|ssl-passthrough|upstream-(hash-by|vhost)|use-regex|x-forwarded-prefix)$'

publish() {
	kubectl patch ingress --namespace="$1" "$2" --subresource=status --type=merge --patch="{\"status\":{\"loadBalancer\":{\"ingress\":$3}}}"
}

# warn NAMESPACE NAME UID ANNOTATION raises an event, unless that has been done.
warn() {
	kubectl create --filename=- 2>/dev/null <<-EVENT || true
		{"apiVersion": "v1", "kind": "Event", "metadata": {"namespace": "$1", "name": "$3.$(cksum <<<"$4" | cut -d ' ' -f 1)"},
		"involvedObject": {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "namespace": "$1", "name": "$2", "uid": "$3"},
		"type": "Warning", "reason": "AnnotationIgnored", "source": {"component": "devk"}, "count": 1, "lastTimestamp": "$(date --utc +%FT%TZ)",
		"message": "devk's ingress addon does not honour $4. Install ingress-nginx if you need it."}
	EVENT
}

# copy NAMESPACE NAME UID takes only nginx's annotations, since other tools act on the rest.
copy() {
	local key value kept="" spec
	# shellcheck disable=SC2016 # These are Go's variables.
	while read -r key value; do
		[[ $key = "$prefix"* ]] || continue
		if [[ ${key#"$prefix"} =~ $honoured ]]; then kept+="\"$key\": $value,"; else warn "$@" "$key"; fi
	done < <(kubectl get ingress --namespace="$1" "$2" --output=go-template='{{range $key, $value := .metadata.annotations}}{{$key}} {{printf "%q\n" $value}}{{end}}')
	spec=$(kubectl get ingress --namespace="$1" "$2" --output=json | kubectl patch --local --filename=- --type=merge --patch='{"spec":{"ingressClassName":"devk-nginx"}}' --output='jsonpath={.spec}') || return
	kubectl apply --server-side --force-conflicts --filename=- <<-COPY
		{"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "spec": $spec, "metadata": {"namespace": "$1", "name": "${2:0:240}-devk-nginx",
		"labels": {"$mark": "$3"}, "annotations": {${kept%,}}, "ownerReferences": [{"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "name": "$2", "uid": "$3"}]}}
	COPY
}

declare -A copied
serve() {
	local rows theirs namespace name uid version class annotated has wanted=none
	theirs=$(kubectl get ingressclass nginx --ignore-not-found --output=name)
	rows=$(kubectl get ingresses --all-namespaces --output=jsonpath='{range .items[*]}{.metadata.namespace}|{.metadata.name}|{.metadata.uid}|{.metadata.resourceVersion}|{.spec.ingressClassName}|{.metadata.annotations.kubernetes\.io/ingress\.class}|{.status.loadBalancer.ingress[*].ip}{"\n"}{end}')
	while IFS='|' read -r namespace name uid version class annotated has; do
		[[ ${class:-$annotated} = nginx ]] || continue
		if [[ $theirs || ${1-} = release ]]; then
			[[ $has != "$node" || $rows != *"|${name:0:240}-devk-nginx|"* ]] || publish "$namespace" "$name" null || true
			continue
		fi
		wanted+=,$uid
		[[ ${copied[$uid]-} != "$version" || $rows != *"$namespace|${name:0:240}-devk-nginx|"* ]] || continue
		copy "$namespace" "$name" "$uid" </dev/null && copied[$uid]=$version
		[ "$has" ] || publish "$namespace" "$name" "[{\"ip\":\"$node\"}]" || true
	done <<<"$rows"
	kubectl delete ingresses --all-namespaces --selector="$mark,$mark notin ($wanted)"
}

if [ "${1-}" = release ]; then
	serve release
	exit
fi
follow serve '/apis/networking.k8s.io/v1/ingresses?' '/apis/networking.k8s.io/v1/ingressclasses?'
