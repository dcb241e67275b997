package hostcmd

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// OwnSession lets a process outlive the terminal.
func OwnSession() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}
