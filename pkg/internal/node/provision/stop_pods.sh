# Functions that shut a node's pods down. The lines that follow define shut_down for each pod in turn.
# The kubelet would restart each container that ends.
systemctl stop kubelet
set +e
marks=/run/devk/stopping pods=()
mkdir -p $marks

# heeds SIGNAL PID... succeeds if one of the processes catches the signal of that number, or may be waiting for it.
heeds() {
	local pid key mask
	for pid in "${@:2}"; do
		[[ $(<"/proc/$pid/wchan") != *sigtimedwait* ]] || return 0
		while read -r key mask; do
			[[ $key = SigCgt: || $key = SigBlk: ]] && (((0x$mask >> ($1 - 1)) & 1)) && return 0
		done <"/proc/$pid/status"
	done
	return 1
}

# is_deaf ID IMAGE succeeds only if it is certain that no process of the container would act on its stop signal.
is_deaf() {
	local pids signal
	mapfile -t pids < <(ctr --namespace k8s.io tasks ps "$1" | sed '1d; s/[[:space:]].*//')
	((${#pids[@]})) && ! heeds 15 "${pids[@]}" || return 1
	signal=$(crictl inspecti --output go-template --template '{{or (index .info.imageSpec.config "StopSignal") 15}}' "$2") || return 1
	[[ $signal = [0-9]* ]] || signal=$(kill -l "$signal") || return 1
	! heeds "$signal" "${pids[@]}"
}

# stop_container ID IMAGE sends the image's stop signal, and kills the container at $deadline.
# Like the kubelet, it leaves two seconds to a container whose hook has used up the time.
stop_container() {
	local left=$((deadline - SECONDS))
	((left > 2)) || left=2
	! is_deaf "$1" "$2" || left=0
	crictl stop --timeout=$left "$1"
}

# begin_pod KEY runs shut_down in the background, unless an earlier script has done that for the pod.
begin_pod() {
	pods+=("$1")
	mkdir "$marks/$1" 2>/dev/null || return 0
	(
		trap '' HUP INT
		shut_down
		: >"$marks/$1/ended"
	) </dev/null >/dev/null 2>&1 &
}

# await_pods waits for two seconds at most, and prints the key of each pod that has not ended by then.
await_pods() {
	local key tries=0
	for key in "${pods[@]}"; do
		while [ ! -e "$marks/$key/ended" ] && ((tries++ < 40)); do sleep 0.05; done
		[ -e "$marks/$key/ended" ] || echo "running $key"
	done
}
