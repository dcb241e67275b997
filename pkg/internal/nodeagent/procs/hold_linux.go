package procs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// Hold is a file that lists the processes which are stopped, so that an agent that has crashed finds them again.
// They are stopped with a signal, because a process that cgroup v1 has frozen cannot be killed, and would hang the engine.
type Hold string

// Add stops those of the processes that run, and reports whether there were any. One that is stopped already is somebody else's.
func (h Hold) Add(processes []Process) (added bool, _ error) {
	held, err := h.read()
	if err != nil {
		return false, err
	}
	// A process takes a moment to stop, and may be listed as running meanwhile.
	processes = slices.DeleteFunc(slices.Clone(processes), func(p Process) bool { return p.Stopped || slices.Contains(held, p) })
	if len(processes) == 0 {
		return false, nil
	}
	// A shell would take its stopped child for a suspended job, so parents stop first and go on last.
	slices.SortFunc(processes, func(a, b Process) int { return cmp.Or(cmp.Compare(a.Began, b.Began), cmp.Compare(a.ID, b.ID)) })
	content, err := json.Marshal(append(held, processes...))
	if err == nil {
		err = os.WriteFile(string(h)+".new", content, 0o600)
	}
	if err == nil {
		err = os.Rename(string(h)+".new", string(h))
	}
	if err != nil {
		return false, fmt.Errorf("noting the processes to stop: %w", err)
	}
	for _, process := range processes {
		if err := unix.Kill(process.ID, unix.SIGSTOP); err != nil && !errors.Is(err, unix.ESRCH) {
			return true, fmt.Errorf("stopping %s: %w", process.Name, err)
		}
	}
	return true, nil
}

// Release lets all go on, and removes the file.
func (h Hold) Release() error {
	held, err := h.read()
	if err != nil || held == nil {
		return err
	}
	for _, process := range slices.Backward(held) {
		// The number of a process that was killed may be another's by now.
		if now, alive := find(process.ID); alive && now.Began == process.Began {
			_ = unix.Kill(process.ID, unix.SIGCONT)
		}
	}
	return os.Remove(string(h))
}

func (h Hold) read() (held []Process, _ error) {
	content, err := os.ReadFile(string(h))
	if err == nil {
		err = json.Unmarshal(content, &held)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading which processes are stopped: %w", err)
	}
	return held, nil
}
