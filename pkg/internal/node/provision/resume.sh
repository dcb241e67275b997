# Thaws the containers that are listed in $paused, and prints how many there were.
if [ -e "$paused" ]; then
	for id in $(<"$paused"); do ctr --namespace k8s.io tasks resume "$id" 2>/dev/null || true; done
	wc -l <"$paused"
	rm "$paused"
fi
