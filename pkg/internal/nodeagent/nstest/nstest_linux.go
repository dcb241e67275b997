// Package nstest gives tests a network that they may change.
package nstest

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// Run runs a package's tests again in a user namespace and a network namespace of their own, and returns the exit status for TestMain.
// That network has no route out, and the tests cannot touch this computer's rules.
func Run(m *testing.M) int {
	const marker = "DEVK_TEST_IN_NAMESPACE"
	if os.Getenv(marker) != "" {
		return m.Run()
	}
	again := &exec.Cmd{
		Path: "/proc/self/exe", Args: os.Args, Stdout: os.Stdout, Stderr: os.Stderr,
		Env: append(os.Environ(), marker+"=1", "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin"),
		SysProcAttr: &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		},
	}
	if err := again.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "running the tests in a user namespace:", err)
		return 1
	}
	return 0
}
