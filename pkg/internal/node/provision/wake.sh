# Wakes a node that sleeps, by a connection to its kubelet.
if [ -e "$asleep" ]; then
	(: </dev/tcp/127.0.0.1/10250) 2>/dev/null || true
	for _ in {1..250}; do
		[ -e "$asleep" ] || break
		sleep 0.02
	done
fi
