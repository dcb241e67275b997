package snapshot

import (
	_ "embed"
	"strings"

	"devk/pkg/internal/shell"
)

//go:embed node.sh
var nodeScript string

// Step is a part of the work on a node. node.sh says what each does.
type Step string

// The steps.
const (
	Save         Step = "save"
	Discard      Step = "discard"
	Stage        Step = "stage"
	Halt         Step = "halt"
	HaltAll      Step = "halt_all"
	SetAside     Step = "set_aside"
	Install      Step = "install_staged"
	PutBack      Step = "put_back"
	EmptyScratch Step = "empty_scratch"
	Tidy         Step = "tidy"
)

// Script runs steps for the named snapshot. It needs the functions of provision.Apply.
func Script(name string, steps ...Step) string {
	lines := []string{shell.Vars("name", name), nodeScript}
	for _, step := range steps {
		lines = append(lines, string(step))
	}
	return strings.Join(lines, "\n")
}
