//go:build !windows

package cli

import (
	"os"
	"syscall"
)

// ownSession lets a process outlive the terminal.
func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func understandsEscapes(*os.File) bool { return true }
