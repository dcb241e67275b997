# A new socket for each try, or connection tracking would repeat the last verdict.
resolves() (
	exec 3<>"/dev/udp/$dns/53"
	base64 -d <<<"$query" >&3
	read -ra header < <(timeout "$patience" od -An -tx1 -N8 <&3)
	# No error, and at least one answer.
	[[ ${header[3]-} == ?0 && ${header[7]-00} != 00 ]]
)
