package provision

import (
	"context"
	"strconv"
	"time"

	"devk/pkg/driver"
	"devk/pkg/internal/sys/shell"
)

// SetClock corrects a VM whose clock stood still while its host slept. It must
// not be used on a node that shares the host's kernel.
func SetClock(ctx context.Context, runner driver.Runner, now time.Time) error {
	_, err := shell.Output(ctx, runner, shell.Vars("now", strconv.FormatInt(now.Unix(), 10))+
		`drift=$((EPOCHSECONDS - now)); ((${drift#-} < 30)) || date --set "@$now"`)
	return err
}
