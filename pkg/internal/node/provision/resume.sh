# Thaws the containers that are listed in $paused, and the kubelet, and prints how many containers there were.
if [ -e "$paused" ]; then
	for id in $(<"$paused"); do ctr --namespace k8s.io tasks resume "$id" 2>/dev/null || true; done
	systemctl kill --signal=CONT --kill-who=main kubelet 2>/dev/null || true
	wc -l <"$paused"
	rm "$paused"
fi
