package container

import (
	"context"
	"time"
)

// Under cgroup v1 a frozen process cannot be killed, and its node with it. Pause freezes
// pods, and so does runc for a moment as it starts one, which is why runc is masked first.
const (
	thawScript = `[ -d /sys/fs/cgroup/freezer ] && runc=$(command -v runc) && mount --bind /dev/null "$runc" || exit
pkill -KILL -x runc
find /sys/fs/cgroup/freezer -mindepth 2 -name freezer.state | while read -r state; do echo THAWED >"$state"; done`

	unmaskScript = `grep -o ' /[^ ]*/runc ' /proc/mounts | xargs -r umount`
)

// thawed readies a container for kill, and leaves it able to run pods if that fails.
func (d *Driver) thawed(ctx context.Context, container string, kill func() error) error {
	d.tryScript(ctx, container, thawScript)
	err := kill()
	if err != nil {
		d.tryScript(context.WithoutCancel(ctx), container, unmaskScript)
	}
	return err
}

// tryScript fails on a container that is not a running node, which needs neither script.
func (d *Driver) tryScript(ctx context.Context, container, script string) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_ = d.run(ctx, "exec", container, "sh", "-c", script)
}
