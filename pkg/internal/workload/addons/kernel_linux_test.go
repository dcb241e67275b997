package addons

import (
	"context"
	"strings"
	"testing"

	"devk/pkg/driver"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/shell/shelltest"
	"devk/pkg/internal/workload/images"
)

// bashNode runs scripts on this computer, unless it is down.
type bashNode struct {
	shelltest.ThisComputer
	down bool
}

func (n bashNode) Run(ctx context.Context, command driver.Command) error {
	if n.down {
		return &driver.ExitError{Code: 1}
	}
	return n.ThisComputer.Run(ctx, command)
}

func TestOnlyANodesAnswerMakesAModuleMissing(t *testing.T) {
	check := func(node bashNode, test string) error {
		installer := Installer{Nodes: images.Nodes{Runners: []driver.Runner{node}}}
		return installer.checkKernel(t.Context(), Addon{Name: "some", modules: []kernelModule{{"a_module", test}}})
	}
	if err := check(bashNode{}, "echo noise"); err != nil {
		t.Errorf("a module that is there: %v", err)
	}
	if err := check(bashNode{}, "false"); !reason.AddonKernel.Is(err) || !strings.Contains(err.Error(), "a_module") {
		t.Errorf("a module that is missing: %v", err)
	}
	if err := check(bashNode{down: true}, "true"); err == nil || reason.AddonKernel.Is(err) {
		t.Errorf("a node that is down: %v", err)
	}
}
