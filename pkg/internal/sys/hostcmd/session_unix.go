//go:build !windows

package hostcmd

import "syscall"

// OwnSession lets a process outlive the terminal.
func OwnSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
