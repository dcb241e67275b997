# Prints the name and last words of a component that fails as it starts, if any.
# Only what happened since devk last touched the node counts. One line, "gave up", is for revive.sh.
since=$(stat -c %Y /run/devk/started)
# A component prints these whether or not it fails.
notices='^([IW][0-9]{4} |Flag --|\[(INFO|WARNING)\])|"level":"(info|warn)"'

kubelet=$(journalctl --unit kubelet --since "@$since" --output cat)
if (($(grep -c 'Failed with result' <<<"$kubelet" || true) >= 2)); then
	echo kubelet
	{ grep -E '^panic|"command failed"' <<<"$kubelet" || grep -vE "$notices|^(kubelet.service|St(art|opp)ed )" <<<"$kubelet"; } | tail -n 1
	exit 0
fi

for id in $(crictl ps --quiet --state exited --label io.kubernetes.pod.namespace=kube-system 2>/dev/null); do
	read -r name code attempt began ended < <(crictl inspect --output go-template --template \
		'{{.status.metadata.name}} {{.status.exitCode}} {{.status.metadata.attempt}} {{.status.startedAt}} {{.status.finishedAt}}' "$id" 2>/dev/null; echo) || continue
	case $name in etcd | kube-apiserver | kube-controller-manager | kube-scheduler | kube-proxy | coredns) ;; *) continue ;; esac
	began=$(date -d "$began" +%s) ended=$(date -d "$ended" +%s)
	[[ $name != kube-controller-manager ]] || ((began < since)) || note="gave up"
	# One that ran for longer gave up waiting for another, and its restart may well succeed.
	((code > 0 && code < 128 && attempt > 0 && began >= since && ended - began < 8)) || continue
	# Some exit with an error when told to stop, as kube-proxy does when its pod is replaced.
	[[ $(journalctl --unit containerd --since "@$since" --output cat) != *"StopContainer for \\\"$id"* ]] || continue
	log=$(crictl logs "$id" 2>&1) || continue
	echo "$name"
	grep -m 3 -E '^(Error|error|flag provided|invalid value|panic)|"command failed"|"level":"fatal"' <<<"$log" ||
		{ grep -vE "$notices" <<<"$log" || echo "it exited with $code, and logged no error"; } | tail -n 3
	exit 0
done
echo "${note-}"
