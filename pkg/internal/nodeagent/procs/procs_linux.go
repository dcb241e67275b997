// Package procs looks at the node's processes, and stops some of them for a while.
package procs

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Process is a process as it was when it was listed.
type Process struct {
	ID int
	// Name is cut to 15 bytes, as the kernel keeps it.
	Name string
	// Stopped is true of one that a signal or a debugger has stopped.
	Stopped bool
	// Began counts clock ticks from the boot.
	Began uint64
}

// List leaves out the processes that end meanwhile, and those that have ended and wait for their parent.
func List() (all []Process, _ error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, fmt.Errorf("listing processes: %w", err)
	}
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			if process, alive := find(id); alive {
				all = append(all, process)
			}
		}
	}
	return all, nil
}

func find(id int) (Process, bool) {
	stat, _ := os.ReadFile(Process{ID: id}.Path("stat"))
	return parseStat(id, stat)
}

// parseStat reads /proc/ID/stat, where the name stands in parentheses and may itself hold any character.
func parseStat(id int, stat []byte) (_ Process, alive bool) {
	const state, began = 0, 19
	opens, closes := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
	fields := strings.Fields(string(stat[closes+1:]))
	if opens < 0 || closes < opens || len(fields) <= began {
		return Process{}, false
	}
	ticks, err := strconv.ParseUint(fields[began], 10, 64)
	process := Process{ID: id, Name: string(stat[opens+1 : closes]), Stopped: strings.EqualFold(fields[state], "t"), Began: ticks}
	return process, err == nil && fields[state] != "Z"
}

// Path names one of the process's files in /proc.
func (p Process) Path(name string) string { return filepath.Join("/proc", strconv.Itoa(p.ID), name) }
