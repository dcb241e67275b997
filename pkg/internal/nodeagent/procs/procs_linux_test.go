package procs

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestAnyNameInStat(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		name := make([]byte, random.IntN(16))
		for i := range name {
			name[i] = "() TZ1\n"[random.IntN(7)]
		}
		want := Process{ID: 7, Name: string(name), Began: random.Uint64()}
		stat := fmt.Appendf(nil, "7 (%s) S %s%d 0 0\n", name, strings.Repeat("0 ", 18), want.Began)
		if got, alive := parseStat(7, stat); !alive || got != want {
			t.Fatalf("%q: got %+v", stat, got)
		}
		parseStat(7, stat[:random.IntN(len(stat))])
	}
}

func TestCgroupOfEitherVersion(t *testing.T) {
	for listing, want := range map[string]Cgroup{
		"0::/kubepods.slice/a\n":                          "/sys/fs/cgroup/kubepods.slice/a",
		"3:cpuset:/b\n2:cpu,cpuacct:/kubepods/a\n0::/b\n": "/sys/fs/cgroup/cpuacct/kubepods/a",
		"": "",
	} {
		if got := parseCgroup(listing); got != want {
			t.Errorf("%q: got %q, want %q", listing, got, want)
		}
	}
}

func TestHoldReleasesOnlyItsOwn(t *testing.T) {
	await := func(child *exec.Cmd, stopped bool) Process {
		t.Helper()
		for range 1000 {
			if process, _ := find(child.Process.Pid); process.Stopped == stopped {
				return process
			}
			time.Sleep(10 * time.Millisecond)
		}
		t.Fatalf("the process should be stopped: %t", stopped)
		return Process{}
	}
	own, other := exec.CommandContext(t.Context(), "sleep", "60"), exec.CommandContext(t.Context(), "sleep", "60")
	for _, child := range []*exec.Cmd{own, other} {
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = child.Wait() })
	}
	_ = other.Process.Signal(syscall.SIGSTOP)
	hold := Hold(filepath.Join(t.TempDir(), "held"))
	if added, err := hold.Add([]Process{await(own, false), await(other, true)}); !added || err != nil {
		t.Fatal(added, err)
	}
	await(own, true)
	if err := hold.Release(); err != nil {
		t.Fatal(err)
	}
	await(own, false)
	await(other, true)
}
