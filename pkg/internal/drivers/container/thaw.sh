[ -d /sys/fs/cgroup/freezer ] && runc=$(command -v runc) && mount --bind /dev/null "$runc" || exit
pkill -KILL -x runc
find /sys/fs/cgroup/freezer -mindepth 2 -name freezer.state | while read -r state; do echo THAWED >"$state"; done
