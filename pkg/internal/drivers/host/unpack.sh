# Nothing is staged in /tmp, which may be small or noexec.
lock
tar -x -m -C / --keep-directory-symlink --no-same-owner
systemctl daemon-reload
systemctl start devk-kernel containerd
