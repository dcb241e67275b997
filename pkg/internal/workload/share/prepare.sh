# A devk that was killed leaves a dead mount, which the next one clears.
if ! timeout 5 stat -f -- "$1" >/dev/null 2>&1; then umount --lazy -- "$1" 2>/dev/null || true; fi
if mountpoint -q -- "$1"; then echo "something is mounted there already" >&2; exit 1; fi
mkdir -p -- "$1"
