package lifecycle

import (
	"context"
	_ "embed"
	"strconv"
	"strings"
	"sync/atomic"

	"devk/pkg/driver"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/reason"
	"devk/pkg/internal/shell"
)

// pausedFile lists the containers that are frozen. It is on a tmpfs, so it ends with them.
const pausedFile = "/run/devk/paused"

//go:embed pause.sh
var freezeScript string

func pauseScript(namespaces ...string) string {
	return shell.Vars("paused", pausedFile, "namespaces", strings.Join(namespaces, " ")) + freezeScript
}

const resumeScript = `if [ -e ` + pausedFile + ` ]; then
	for id in $(<` + pausedFile + `); do ctr --namespace k8s.io tasks resume "$id" 2>/dev/null || true; done
	wc -l <` + pausedFile + `
	rm ` + pausedFile + `
fi
`

// Pause stops the kubelet and freezes the containers of some namespaces, or of
// all if none is named. It returns how many containers are frozen.
func (e Env) Pause(ctx context.Context, name string, namespaces []string) (int, error) {
	return e.countOnNodes(ctx, name, pauseScript(namespaces...))
}

// Unpause undoes Pause, and returns how many containers it thawed.
func (e Env) Unpause(ctx context.Context, name string) (int, error) {
	return e.countOnNodes(ctx, name, resumeScript+"systemctl start kubelet")
}

func (e Env) countOnNodes(ctx context.Context, name, script string) (int, error) {
	var total atomic.Int64
	err := e.Locked(ctx, name, func(c *Cluster) error {
		return despiteFailures(c.Profile.Nodes, func(_ int, node profile.Node) error {
			return c.OnNode(ctx, node.Name, func(runner driver.Runner) error {
				output, err := shell.Output(ctx, runner, script)
				// No output means that there was nothing to do.
				count, _ := strconv.Atoi(output)
				total.Add(int64(count))
				return reason.Provision.Wrap(err, "Could not pause or unpause {name}", "name", node.Name)
			})
		})
	})
	return int(total.Load()), err
}
