#!/bin/bash
# Runs inside the laptop's root file system, before its first boot.
set -euo pipefail

echo laptop >/etc/hostname
echo '127.0.0.1 localhost laptop' >/etc/hosts
echo 'nameserver 10.0.2.3' >/etc/resolv.conf
printf '[Match]\nName=en*\n[Network]\nDHCP=ipv4\n' >/etc/systemd/network/wired.network
echo 'AuthorizedKeysFile /etc/ssh/lab_keys' >/etc/ssh/sshd_config.d/lab.conf

groupadd --system docker
useradd --create-home --shell /bin/bash --password '*' --groups docker dev
chmod 700 /home/dev
mkdir -p /var/lib/systemd/linger
touch /var/lib/systemd/linger/dev

# The tests start the engine that they need.
cat >/etc/systemd/system/docker.service <<'UNIT'
[Service]
Type=notify
ExecStart=/usr/local/bin/dockerd
Delegate=yes
TasksMax=infinity
LimitNOFILE=524288
TimeoutSec=10min
UNIT
cat >/etc/systemd/user/docker.service <<'UNIT'
[Service]
Type=notify
NotifyAccess=all
Environment=PATH=/usr/local/bin:/usr/sbin:/usr/bin
ExecStart=rootlesskit --net=slirp4netns --mtu=65520 --disable-host-loopback --port-driver=builtin --copy-up=/etc --copy-up=/run \
	--propagation=rslave sh -c 'rm -f /run/docker /run/containerd /run/xtables.lock; sysctl net.ipv4.ip_forward=1; exec dockerd'
Delegate=yes
TasksMax=infinity
TimeoutSec=10min
UNIT
systemctl enable systemd-networkd.service
systemctl mask timers.target e2scrub_reap.service systemd-networkd-wait-online.service podman-auto-update.service podman-restart.service
