package hostcmd

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Error is a program's failure, with the end of what it wrote to standard error.
type Error struct {
	Program string
	Stderr  string
	Err     error
}

// Error gives the program's own complaint. A program that only warned, or whose time ran out, did not say why it
// failed, so the way in which it ended is given then.
func (e *Error) Error() string {
	complaint := Complaint(e.Stderr)
	switch {
	case complaint == "":
		return fmt.Sprintf("%s: %v", e.Program, e.Err)
	case errors.Is(e.Err, context.DeadlineExceeded):
		return fmt.Sprintf("%s: %v; it last said: %s", e.Program, e.Err, complaint)
	}
	return fmt.Sprintf("%s: %s", e.Program, complaint)
}

func (e *Error) Unwrap() error { return e.Err }

// Complaint returns the last lines of a program's standard error, without the warnings and notes that kubeadm, kubectl
// and the container engines print whether or not they fail.
func Complaint(stderr string) string {
	notice := regexp.MustCompile(`^([IW]\d{4} \d|\s*\[WARNING |(\[[\w/-]+\] )?(WARNING|Warning):|WARN\[|` +
		`time="[^"]*" level=(warning|info) |To see the stack trace)`)
	failure := regexp.MustCompile(`^([Ee]rror\b|[EF]\d{4} \d)`)
	lines := strings.Split(stderr, "\n")
	var kept []string
	for i := 0; i < len(lines); i++ {
		if !notice.MatchString(lines[i]) {
			kept = append(kept, lines[i])
			continue
		}
		// A warning may go on over several lines: up to the error if one follows, and else for as long as they are indented.
		if untilError := slices.IndexFunc(lines[i+1:], failure.MatchString); untilError >= 0 {
			i += untilError
		}
		for i+1 < len(lines) && strings.IndexAny(lines[i+1], " \t") == 0 && !strings.Contains(lines[i+1], "[ERROR ") {
			i++
		}
	}
	return Tail(strings.Join(kept, "\n"))
}

// Tail returns the last lines of a program's output.
func Tail(output string) string {
	const keep = 12
	lines := strings.Split(strings.TrimSpace(output), "\n")
	return strings.Join(lines[max(0, len(lines)-keep):], "\n")
}
