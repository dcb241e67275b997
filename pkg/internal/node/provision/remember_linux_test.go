package provision

import (
	"context"
	"io"
	"slices"
	"strings"
	"testing"

	"devk/pkg/driver"
	"devk/pkg/internal/sys/shell/shelltest"
)

// folderNode runs scripts on this computer, with a node's records in a folder.
type folderNode struct {
	shelltest.ThisComputer
	dir      string
	commands int
}

func (n *folderNode) Run(ctx context.Context, command driver.Command) error {
	n.commands++
	script, err := io.ReadAll(command.Stdin)
	if err != nil {
		return err
	}
	command.Stdin = strings.NewReader(strings.NewReplacer("/etc/devk", n.dir+"/etc", "/run/devk", n.dir+"/run").Replace(string(script)))
	return n.ThisComputer.Run(ctx, command)
}

func TestOnlyCommandsWithNothingToDoAreSpared(t *testing.T) {
	node := &folderNode{dir: t.TempDir()}
	first, edited := Change{Name: "one", Script: ":"}, Change{Name: "one", Script: "true"}
	needy := Change{Name: "two", Script: ":", Needs: []string{node.dir}}
	if _, err := Apply(t.Context(), node, "", first, needy); err != nil {
		t.Fatal(err)
	}
	runner := Remembering(node)
	for _, step := range []struct {
		what, always string
		changes      []Change
		sent, fails  bool
		applied      []string
	}{
		{what: "nothing is known yet", changes: []Change{first}, sent: true},
		{what: "the node has it", changes: []Change{first}},
		{what: "its files may have gone", changes: []Change{needy}, sent: true},
		{what: "its content is new", changes: []Change{edited}, sent: true, applied: []string{"one"}},
		{what: "it was just made", changes: []Change{edited}},
		{what: "a script forgets it, and fails", always: "rm /etc/devk/applied/one; false", sent: true, fails: true},
		{what: "it was forgotten", changes: []Change{edited}, sent: true, applied: []string{"one"}},
		{what: "its next version fails", changes: []Change{{Name: "one", Script: "false"}}, sent: true, fails: true},
		{what: "it was half replaced", changes: []Change{edited}, sent: true, applied: []string{"one"}},
	} {
		before := node.commands
		applied, err := Apply(t.Context(), runner, step.always, step.changes...)
		if sent := node.commands > before; sent != step.sent || (err != nil) != step.fails || !slices.Equal(applied, step.applied) {
			t.Errorf("%s: sent %t, applied %v, %v", step.what, sent, applied, err)
		}
	}
}
