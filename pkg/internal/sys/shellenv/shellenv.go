// Package shellenv writes the lines that change variables in a user's shell.
package shellenv

import (
	"maps"
	"slices"
	"strings"
)

// Variable is removed if its value is empty.
type Variable struct{ Name, Value string }

// Shell is the syntax of one.
type Shell struct {
	// set and unset have NAME, and set has VALUE, which goes through quote.
	set, unset string
	quote      []string
	// Apply has COMMAND, and is the line that runs it and takes its output in.
	Apply string
}

// shells are minikube's, in the forms that it prints, since scripts cut those lines apart.
func shells() map[string]Shell {
	posix := Shell{
		set: `export NAME="VALUE"`, unset: "unset NAME;", Apply: `eval "$(COMMAND)"`,
		quote: []string{`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`"},
	}
	powershell := Shell{
		set: `$Env:NAME = "VALUE"`, unset: `Remove-Item Env:\NAME -ErrorAction SilentlyContinue`, Apply: "& COMMAND | Invoke-Expression",
		quote: []string{"`", "``", `"`, "`\"", "$", "`$"},
	}
	// Between double quotes, csh has no way to escape these.
	csh := Shell{
		set: `setenv NAME "VALUE";`, unset: "unsetenv NAME;", Apply: "eval \"`COMMAND`\"",
		quote: []string{`"`, `"'"'"`, "$", `"'$'"`, "`", "\"'`'\"", "!", `"\!"`, `\`, `"\\"`},
	}
	return map[string]Shell{
		"bash": posix, "zsh": posix, "sh": posix, "dash": posix, "ksh": posix, "ash": posix,
		"powershell": powershell, "pwsh": powershell, "tcsh": csh, "csh": csh,
		"fish": {
			set: `set -gx NAME "VALUE";`, unset: "set -q NAME; and set -e NAME; or true;", Apply: "COMMAND | source",
			quote: []string{`\`, `\\`, `"`, `\"`, "$", `\$`},
		},
		"cmd": {set: "SET NAME=VALUE", unset: "SET NAME=", Apply: `@FOR /f "tokens=*" %i IN ('COMMAND') DO @%i`},
		"emacs": {
			set: `(setenv "NAME" "VALUE")`, unset: `(setenv "NAME" nil)`, quote: []string{`\`, `\\`, `"`, `\"`},
			Apply: `(with-temp-buffer (shell-command "COMMAND" (current-buffer)) (eval-buffer))`,
		},
		"none": {set: "NAME=VALUE", unset: "NAME"},
	}
}

// Names lists the shells.
func Names() []string { return slices.Sorted(maps.Keys(shells())) }

// Find looks a shell up by its name.
func Find(name string) (Shell, bool) {
	shell, found := shells()[name]
	return shell, found
}

// Detect names the shell of a user whose variable SHELL has this value. One that it does not know is taken for a POSIX shell.
func Detect(variable, system string) string {
	name := strings.TrimSuffix(variable[strings.LastIndexAny(variable, `/\`)+1:], ".exe")
	if _, known := Find(name); known {
		return name
	} else if variable == "" && system == "windows" {
		return "powershell"
	}
	return "bash"
}

// Script removes variables first. An eval with no quotes joins the lines, and the export of a POSIX shell would take all that follows.
func (s Shell) Script(variables []Variable) string {
	var unsets, sets strings.Builder
	for _, variable := range variables {
		line := strings.NewReplacer("NAME", variable.Name, "VALUE", strings.NewReplacer(s.quote...).Replace(variable.Value))
		if variable.Value == "" {
			unsets.WriteString(line.Replace(s.unset) + "\n")
		} else {
			sets.WriteString(line.Replace(s.set) + "\n")
		}
	}
	return unsets.String() + sets.String()
}
