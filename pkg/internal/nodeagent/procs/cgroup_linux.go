package procs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Cgroup is the folder of a control group that accounts for CPU.
type Cgroup string

const cgroups = "/sys/fs/cgroup"

// Cgroup is empty for a process that has ended.
func (p Process) Cgroup() Cgroup {
	listing, _ := os.ReadFile(p.Path("cgroup"))
	return parseCgroup(string(listing))
}

// parseCgroup prefers cgroup v1's controller, since a hybrid system's v2 hierarchy lies elsewhere.
func parseCgroup(listing string) (found Cgroup) {
	for line := range strings.Lines(listing) {
		switch fields := strings.SplitN(strings.TrimSpace(line), ":", 3); {
		case len(fields) < 3:
		case slices.Contains(strings.Split(fields[1], ","), "cpuacct"):
			return Cgroup(filepath.Join(cgroups, "cpuacct", fields[2]))
		case fields[1] == "":
			found = Cgroup(filepath.Join(cgroups, fields[2]))
		}
	}
	return found
}

// InPod reports whether the group is that of a pod's container.
func (c Cgroup) InPod() bool { return strings.Contains(string(c), "/kubepods") }

// Usage is the CPU time that the group has taken so far.
func (c Cgroup) Usage() (time.Duration, error) {
	file, prefix, unit := "cpu.stat", "usage_usec ", time.Microsecond
	if strings.HasPrefix(string(c), cgroups+"/cpuacct") {
		file, prefix, unit = "cpuacct.usage", "", time.Nanosecond
	}
	content, err := os.ReadFile(filepath.Join(string(c), file))
	first, _, _ := strings.Cut(strings.TrimPrefix(string(content), prefix), "\n")
	var count int64
	if err == nil {
		count, err = strconv.ParseInt(first, 10, 64)
	}
	if err != nil {
		return 0, fmt.Errorf("reading the CPU time of %s: %w", c, err)
	}
	return time.Duration(count) * unit, nil
}
