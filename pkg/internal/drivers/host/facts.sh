# Describes the host, a key and its values on each line. It changes nothing, and
# goes on whatever is missing.
set +e +o pipefail
exec 2>/dev/null

echo "kernel $(uname -s)"
echo "machine $(uname -m)"
[ "$(uname -s)" = Linux ] || exit 0

(. /etc/os-release && echo "distribution ${ID-} ${ID_LIKE-}")
[ ! -e $state/owner ] || echo claimed
[ ! -d /run/systemd/system ] || echo "systemd $(systemctl --version | sed -n '1s/^systemd \([0-9]*\).*/\1/p')"
echo "clock $(date +%s)"
echo "selinux $(cat /sys/fs/selinux/enforce)"
echo "uids $(head -n 1 /proc/self/uid_map)"
sed -n 's/^MemTotal:/memory/p; s/^SwapTotal:/swap/p' /proc/meminfo

if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
	echo "cgroups $(</sys/fs/cgroup/cgroup.controllers)"
else
	# shellcheck disable=SC2046 # The names go on one line.
	echo cgroups $(ls /sys/fs/cgroup)
fi

for tool in $tools; do type -P "$tool" >/dev/null || echo "lacks $tool"; done

# A folder that is not there yet will be on the file system of the nearest above it.
for folder in $folders; do
	nearest=$folder
	until [ -e "$nearest" ]; do nearest=${nearest%/*} nearest=${nearest:-/}; done
	mount=$(findmnt --noheadings --output FSTYPE,OPTIONS --target "$nearest" | tail -n 1)
	[ -z "$mount" ] || echo "folder $folder $(stat --file-system --format '%a %S' "$nearest") $mount"
done

for unit in $rivals; do
	[ "$(systemctl show --property LoadState "$unit")" != LoadState=loaded ] || echo "unit $unit"
done
for unit in firewalld ufw; do
	systemctl --quiet is-active $unit && [[ $unit != ufw || $(ufw status) = "Status: active"* ]] && echo "firewall $unit"
done
for folder in $data; do
	[ -z "$(find -H "$folder" -mindepth 1 -name lost+found -prune -o ! -type d -print -quit)" ] || echo "data $folder"
done
for config in /etc/cni/net.d/*.{conf,conflist,json}; do
	[[ ! -e $config || ${config##*/} > 10-devk.d ]] || echo "cni $config"
done

ss -Hltnp | while read -r _ _ _ address _ users; do
	users=${users#*\"}
	echo "port ${address##*:} ${users%%\"*}"
done
for family in -4 -6; do
	ip $family route show default | sed -n 's/.* dev \([^ ]*\).*/uplink \1/p'
done
ip -oneline address show scope global | while read -r _ link _ address rest; do
	[[ $rest = *temporary* ]] || echo "address $link ${address%/*}"
done
exit 0
