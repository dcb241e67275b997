# Serves the Ingresses of the class nginx through copies of the class devk-nginx, until the cluster has
# a class of that name. If devk made that class itself, Helm would refuse to install ingress-nginx.
#
# An Ingress of Traefik's own class is served through a copy too if it has one of nginx's $guards, such as a login.
# Traefik sees the others only once they have the label $unguarded, so no route is open before it has been looked at.
prefix=nginx.ingress.kubernetes.io/ mark=devk/copy-of-nginx

# The annotations that Traefik acts on.
honoured='^(affinity.*|(allow|white)list-source-range|app-root|auth-(method|realm|response-headers|secret.*|signin|type|url|tls-(secret|verify-client|pass-certificate-to-upstream))'
honoured+='|backend-protocol|canary.*|client-body-buffer-size|cors-.*|custom-(headers|http-errors)|default-backend|enable-(access-log|cors)|(force-)?ssl-redirect'
honoured+='|from-to-www-redirect|limit-(rpm|rps|burst-multiplier|connections)|(permanent|temporal)-redirect(-code)?|rewrite-target|server-alias|service-upstream'
honoured+='|proxy-(body-size|buffer.*|(connect|read|send)-timeout|http-version|max-temp-file-size|next-upstream.*|request-buffering|ssl-(name|secret|server-name|verify))'
honoured+='|session-cookie-(domain|expires|max-age|name|path|samesite|secure)|ssl-passthrough|upstream-(hash-by|vhost)|use-regex|x-forwarded-prefix)$'
# These annotations, with their values, look like guards and keep nobody out.
harmless='^(auth-(always-set-cookie|cache-[a-z]+|keepalive[a-z-]*|signin-redirect-param|tls-error-page) .*|enable-[a-z-]+ "false"'
harmless+='|[a-z]+-snippet "((more_set_headers|add_header) [^;{}]*;|\\n| )*")$'

publish() {
	kubectl patch ingress --namespace="$1" "$2" --subresource=status --type=merge --patch="{\"status\":{\"loadBalancer\":{\"ingress\":$3}}}"
}

# warn NAMESPACE NAME UID REASON MESSAGE raises an event, unless that has been done.
warn() {
	kubectl create --filename=- 2>/dev/null <<-EVENT || true
		{"apiVersion": "v1", "kind": "Event", "metadata": {"namespace": "$1", "name": "$3.$(cksum <<<"$5" | cut -d ' ' -f 1)"},
		"involvedObject": {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "namespace": "$1", "name": "$2", "uid": "$3"},
		"type": "Warning", "reason": "$4", "source": {"component": "devk"}, "count": 1, "lastTimestamp": "$(date --utc +%FT%TZ)",
		"message": "$5"}
	EVENT
}

# copy_login NAMESPACE NAME UID SECRET TYPE fails unless the Secret holds users. Traefik serves a route with no login
# when it cannot read the route's Secret, so it is given a copy of the Secret that outlasts the copy of the Ingress.
copy_login() {
	local data secret=${4#"$1"/}
	[[ $secret =~ ^[a-z0-9][a-z0-9.-]*$ ]] || return
	data=$(kubectl get secret --namespace="$1" "$secret" --output='jsonpath={.data}') || return
	[[ $5 = '"auth-file"' && $data = *'"auth":'* || $5 = '"auth-map"' && $data = *:* ]] || return
	kubectl apply --server-side --force-conflicts --filename=- <<-COPY
		{"apiVersion": "v1", "kind": "Secret", "data": $data,
		"metadata": {"namespace": "$1", "name": "devk-login-$3", "labels": {"$mark": "$3"}}}
	COPY
}

# asks_for_certificates NAMESPACE UID SECRET fails unless Traefik would ask the clients of an Ingress for a certificate.
# It does so by the host's name, and stops when a second Ingress has that host.
asks_for_certificates() {
	local all hosts host
	[[ $3 =~ ^\"$1/([a-z0-9][a-z0-9.-]*)\"$ ]] || return
	[ "$(kubectl get secret --namespace="$1" "${BASH_REMATCH[1]}" --output='jsonpath={.data.ca\.crt}')" ] || return
	all=$(kubectl get ingresses --all-namespaces --selector="!$mark" \
		--output=jsonpath='{range .items[*]}{.metadata.uid}{range .spec.rules[*]} <{.host}>{end}{"\n"}{end}') || return
	read -r _ hosts < <(grep "^$2" <<<"$all") && [[ $hosts != *'<>'* && $hosts != *'*'* ]] || return
	for host in $hosts; do [[ $(grep -v "^$2" <<<"$all") != *"$host"* ]] || return; done
}

# as_copy FLAG prints the Ingress on standard input with the class of a copy.
as_copy() { kubectl patch --local --filename=- --type=merge --patch='{"spec":{"ingressClassName":"devk-nginx"}}' "$1"; }

# copy NAMESPACE NAME UID CLASS SECRET takes only nginx's annotations, since other tools act on the rest.
copy() {
	local key value kept="" ingress annotations spec closed="" advice="Install ingress-nginx if you need it."
	local -A taken=()
	ingress=$(kubectl get ingress --namespace="$1" "$2" --output=json) || return
	spec=$(as_copy --output='jsonpath={.spec}' <<<"$ingress") || return
	# shellcheck disable=SC2016 # These are Go's variables.
	local template='{{range $key, $value := .metadata.annotations}}{{$key}} {{printf "%q\n" $value}}{{end}}'
	annotations=$(as_copy --output=go-template="$template" <<<"$ingress") || return
	while read -r key value; do
		if [[ $4 != nginx && $key =~ ^traefik.ingress.kubernetes.io/router.(middlewares|tls.options|entrypoints)$ ]]; then
			closed="devk's ingress addon cannot honour $key beside the guards of nginx. Remove one of them."
		fi
		[[ $key = "$prefix"* && $value != '""' ]] || continue
		key=${key#"$prefix"}
		if [[ $key =~ $honoured ]]; then
			taken[$key]=$value
		elif [[ $key =~ ^($guards)$ && ! "$key $value" =~ $harmless ]]; then
			closed="devk's ingress addon does not honour $prefix$key. $advice"
		else
			warn "${@:1:3}" AnnotationIgnored "devk's ingress addon does not honour $prefix$key. $advice"
		fi
	done <<<"$annotations"
	if [[ ${taken[auth-type]-}${taken[auth-tls-secret]-} && $spec = *'"defaultBackend":'* ]]; then
		closed="devk's ingress addon cannot put a login before a defaultBackend. Use a rule with the path / instead."
	elif [[ ${taken[auth-tls-secret]-} ]] &&
		{ [[ ${taken[server-alias]-} ]] || ! asks_for_certificates "$1" "$3" "${taken[auth-tls-secret]}"; }; then
		closed="Client certificates need an auth-tls-secret in this namespace with a ca.crt,"
		closed+=" and hosts with no wildcard or alias that no other Ingress has."
	elif [[ ${taken[auth-type]-} ]]; then
		[[ ${taken[auth-type]} =~ ^\"(basic|digest)\"$ ]] && copy_login "${@:1:3}" "$5" "${taken[auth-secret-type]-\"auth-file\"}" ||
			closed="The login needs the auth-type basic or digest, and an auth-secret in this namespace that holds users."
		taken[auth-secret]=\"devk-login-$3\"
	fi
	# A closed route is still matched, so that its requests do not fall through to a wider route that is open.
	if [[ $closed ]]; then
		warn "${@:1:3}" RouteClosed "The route answers 403 to everyone. $closed"
		kept="\"${prefix}allowlist-source-range\": \"255.255.255.255/32\","
	fi
	for key in "${!taken[@]}"; do
		[[ $closed && ! $key =~ ^(use-regex|rewrite-target|server-alias)$ ]] || kept+="\"$prefix$key\": ${taken[$key]},"
	done
	kubectl apply --server-side --force-conflicts --filename=- <<-COPY
		{"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "spec": $spec, "metadata": {"namespace": "$1", "name": "${2:0:240}-devk-nginx",
		"labels": {"$mark": "$3"}, "annotations": {${kept%,}},
		"ownerReferences": [{"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "name": "$2", "uid": "$3"}]}}
	COPY
}

declare -A copied
serve() {
	local classes rows row namespace name uid version class annotated has labelled secret annotations wanted=none plain=()
	classes=$(kubectl get ingressclasses --output=jsonpath='{range .items[*]}|{.metadata.name}|{.spec.controller} {end}')
	local columns='{.metadata.namespace}|{.metadata.name}|{.metadata.uid}|{.metadata.resourceVersion}|{.spec.ingressClassName}'
	columns+='|{.metadata.annotations.kubernetes\.io/ingress\.class}|{.status.loadBalancer.ingress[*].ip}'"|{.metadata.labels.$unguarded}"
	columns+='|{.metadata.annotations.nginx\.ingress\.kubernetes\.io/auth-secret}|{.metadata.annotations}{"\n"}'
	rows=$(kubectl get ingresses --all-namespaces --output=jsonpath="{range .items[*]}$columns{end}")
	# An Ingress that asks for certificates is closed before another one with its host is served.
	rows=$(grep auth-tls-secret <<<"$rows"; grep -v auth-tls-secret <<<"$rows") || true
	while IFS='|' read -r namespace name uid version class annotated has labelled secret annotations; do
		class=${class:-${annotated:-traefik}}
		[[ $uid && ($class =~ ^(nginx|traefik)$ || $classes = *"|$class|traefik.io/ingress-controller "*) ]] || continue
		if [[ ${1-} != release && $class != nginx && ! $annotations =~ \"$prefix($guards)\": ]]; then
			[ "$labelled" ] || plain+=("--namespace=$namespace --resource-version=$version $name")
			continue
		fi
		[ -z "$labelled" ] || kubectl label ingress --namespace="$namespace" "$name" "$unguarded-" || true
		if [[ $class = nginx && $classes = *'|nginx|'* || ${1-} = release ]]; then
			[[ $has != "$node" || $rows != *"|${name:0:240}-devk-nginx|"* ]] || publish "$namespace" "$name" null || true
			continue
		fi
		[ -z "$secret" ] ||
			version+=/$(kubectl get secret --namespace="$namespace" --output='jsonpath={.metadata.resourceVersion}' -- "${secret##*/}" || true)
		if [[ ${copied[$uid]-} != "$version" || $annotations = *auth-tls-secret* || $rows != *"$namespace|${name:0:240}-devk-nginx|"* ]]; then
			# A copy that cannot be brought up to date may lack a guard, so it goes.
			copy "$namespace" "$name" "$uid" "$class" "$secret" </dev/null || continue
			copied[$uid]=$version
		fi
		wanted+=,$uid
		[ "$has" ] || publish "$namespace" "$name" "[{\"ip\":\"$node\"}]" || true
	done <<<"$rows"
	# Open routes come after guarded ones, whose paths they may cover. One that has changed meanwhile gets no label.
	# shellcheck disable=SC2086 # A row is three arguments.
	for row in "${plain[@]}"; do kubectl label ingress $row "$unguarded=true" || true; done
	kubectl delete ingresses --all-namespaces --selector="$mark,$mark notin ($wanted)"
	kubectl delete secrets --all-namespaces --selector="$mark,$mark notin ($wanted)"
}

if [ "${1-}" = release ]; then
	serve release
	exit
fi
follow serve '/apis/networking.k8s.io/v1/ingresses?' '/apis/networking.k8s.io/v1/ingressclasses?' \
	'/api/v1/secrets?fieldSelector=type!%3Dhelm.sh/release.v1'
