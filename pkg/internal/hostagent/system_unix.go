//go:build !windows

package hostagent

import (
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

func sharedTempDir() string { return "/tmp" }

func isPrivate(info os.FileInfo) bool {
	details, known := info.Sys().(*syscall.Stat_t)
	return known && int(details.Uid) == os.Getuid() && info.Mode().Perm() == 0o700
}

// closeInherited closes the files that the command's caller had open, such as the lock of flock(1) or a test runner's pipe.
// Go marks all files of its own to be closed on exec, so those without that mark are not its own.
func closeInherited() {
	// Where the folder is missing, nothing can be found to close.
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		number, err := strconv.Atoi(entry.Name())
		if err != nil || number <= unix.Stderr {
			continue
		}
		if flags, err := unix.FcntlInt(uintptr(number), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(number)
		}
	}
}
