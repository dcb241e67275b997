# Sets the domains that pods search after the cluster's own: $domains, or else those of the node.
#
# A pod tries each search domain before it tries a name as it was typed, and a host does the opposite. A domain that
# answers for every name would thus capture all of a pod's lookups. $as_typed is put before such a domain. CoreDNS
# answers for NAME.$as_typed with the records of NAME, which gives pods the host's order.
set -euo pipefail
[ "$domains" ] || grep -qs '^search ' /etc/resolv.conf || exit 0
systemctl start devk-pods
file=/run/devk/resolv.conf

[ "$domains" ] || domains=$(sed -n 's/^search //p' $file | tail -n 1)
searched=
for domain in $domains; do
	[[ $domain = . || $domain = "$as_typed" ]] || searched+=" ${domain%.}"
done

write() {
	{ grep -v '^search ' $file && echo "${1:+search$1}"; } | grep . >$file.new
	mv $file.new $file
}
write "$searched"
for domain in $searched; do
	if timeout 3 getent ahosts "no-such-name.devk-$RANDOM.$domain." >/dev/null; then
		write " $as_typed$searched"
		break
	fi
done
