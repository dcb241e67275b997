# Has the agent's SSH server run, now and at each boot, and waits until it listens.
mkdir -p /etc/systemd/system/devk.target.wants
ln -sf ../devk-ssh.service /etc/systemd/system/devk.target.wants/
systemctl restart devk-ssh
until [ "$(ss -Hltn sport = :22)" ]; do
	((SECONDS < 20)) || { journalctl --unit devk-ssh --lines 3 --output cat >&2; exit 1; }
	sleep 0.05
done
