#!/bin/sh
# A CI job that gets twenty values, as $S1 to $S20, into a cluster's logs and objects in twenty ways, and then fails.
# $S4 has punctuation that JSON, URLs and shells each escape. $IMAGE is the name of the image in $TOOLBOX_ARCHIVE.
# The scripts in single quotes are for the pods' shells to expand.
# shellcheck disable=SC2016
set -eu
k() { devk kubectl -- "$@" >/dev/null; }
devk image load "$TOOLBOX_ARCHIVE"
cd "$(mktemp -d)"

printf 'first line\n%s\nlast line\n' "$S3" >lines
printf '{"db": {"login": "%s"}}' "$S10" >document
k create secret generic shop --from-literal=ONE="$S1" --from-file=lines --from-literal=ESCAPED="$S4" --from-literal=ENCODED="$S5" \
	--from-literal=WRAPPED="$S6" --from-literal=PACKED="$S7" --from-literal=RAW="$S8" --from-literal=HEX="$S9" --from-file=document \
	--from-literal=FAR="$S11" --from-literal=PROBE="$S12" --from-literal=MESSAGE="$S13"
k create secret generic system --namespace=kube-system --from-literal=TWO="$S2"
k create secret generic gone --from-literal=GONE="$S14"
k create secret generic rotated --from-literal=OLD="$S15"
k create secret generic copied --from-literal=value="$S16"
k create configmap release --from-literal=release="$(printf '{"manifest": "note: %s"}' "$S17" | gzip | base64 -w 0)"
k create configmap settings --from-literal=API_KEY="$S18"
k annotate configmap settings note="$S16"

# pod NAMESPACE NAME SOURCES SCRIPT MORE runs a script with the entries of Secrets and ConfigMaps as its variables.
pod() {
	k create --filename=- <<-POD
		{apiVersion: v1, kind: Pod, metadata: {namespace: $1, name: $2}, spec: {restartPolicy: Never, containers: [
		  {name: main, image: $IMAGE, envFrom: [$3], command: [sh, -c, '$4'], ${5-}}]}}
	POD
}
shop='{secretRef: {name: shop}}'
pod default crashes "$shop" 'echo "panic: cannot log in with $ONE"; exit 2'
pod default rambles "$shop" 'printf "%0290d%s%0700d\n" 0 "$FAR" 0; exit 2'
pod default ends "$shop" 'echo "ended with $MESSAGE" >/dev/termination-log; exit 2'
pod kube-system system '{secretRef: {name: system}}' 'echo "the system uses $TWO"; exit 2'
pod default probed "$shop" 'sleep 600' 'readinessProbe: {periodSeconds: 1, exec: {command: [sh, -c, "echo probed $PROBE; false"]}}'
pod default prints "$shop, {secretRef: {name: gone}}, {secretRef: {name: rotated}}, {configMapRef: {name: settings}}" \
	'echo "$lines" | sed -n 2p; echo "$ESCAPED" | sed -e "s/[\\\"]/\\\\&/g" -e "s/</\\\\u003c/g"; printf "me:$ENCODED" | base64;
	printf "%050d$WRAPPED" 0 | base64; echo "$PACKED" | gzip | base64; printf "$HEX" | xxd -p; echo "$document" | cut -d \" -f 6;
	echo "$GONE $OLD $API_KEY $1 $DB_PASS"; echo still readable; echo "$RAW" | gzip' \
	"args: [--password, $S19], env: [{name: DB_PASS, value: $S20}]"
k wait pod/crashes pod/rambles pod/ends --for='jsonpath={.status.phase}=Failed' --timeout=2m
k wait pod/system --namespace=kube-system --for='jsonpath={.status.phase}=Failed' --timeout=2m
k wait pod/prints --for='jsonpath={.status.phase}=Succeeded' --timeout=2m
until devk kubectl -- get events | grep -qF "probed $S12"; do sleep 0.5; done
k delete secret gone
k patch secret rotated --patch='{"stringData": {"OLD": "a newer value"}}'
# The node's journal gets one too, as it does when containerd or the kubelet repeats a command.
devk ssh -- "echo 'the journal has $S1' | systemd-cat"

echo "the job prints $S1"
rm -r "$PWD"
exit 3
