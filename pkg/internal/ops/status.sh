# Prints the kubelet's state, and then "paused", "asleep" or the parts of the control plane that do not answer.
systemctl is-active kubelet || true
if [ -e "$paused" ]; then
	echo paused
elif [ -e "$asleep" ]; then
	echo asleep
elif [ "$scheduler" ]; then
	for part in "kube-scheduler $scheduler" "kube-controller-manager $controllers"; do
		curl --silent --insecure --fail --max-time 3 --output /dev/null "https://${part#* }/healthz" || echo "${part% *}" &
	done
	wait
fi
