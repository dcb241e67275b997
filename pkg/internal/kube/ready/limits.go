package ready

import (
	"context"
	"fmt"
	"strconv"

	"devk/pkg/driver"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/shell"
)

const raiseInotify = "sudo sysctl fs.inotify.max_user_instances=512 fs.inotify.max_user_watches=524288"

// CheckLimits warns if the kernel that a node shares allows too few file watchers.
func CheckLimits(ctx context.Context, runner driver.Runner) *reason.Error {
	output, _ := shell.Output(ctx, runner, "cd /proc/sys/fs/inotify; echo $(<max_user_instances) $(<max_user_watches)")
	return judgeLimits(output)
}

func judgeLimits(output string) *reason.Error {
	const leastInstances, leastWatches = 128, 16384
	var instances, watches int
	if read, _ := fmt.Sscan(output, &instances, &watches); read < 2 || instances >= leastInstances && watches >= leastWatches {
		return nil
	}
	return reason.HostLimit.New("The host allows only {instances} inotify instances and {watches} watches, so pods may fail with \"too many open files\"",
		"instances", strconv.Itoa(instances), "watches", strconv.Itoa(watches)).WithFix("Run: {command}", "command", raiseInotify)
}
