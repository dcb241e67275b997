package cli

import (
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

// ownSession lets a process outlive the terminal.
func ownSession() *syscall.SysProcAttr {

	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}

// understandsEscapes turns them on, which older consoles refuse.
func understandsEscapes(console *os.File) bool {
	var mode uint32
	handle := windows.Handle(console.Fd())
	return windows.GetConsoleMode(handle, &mode) == nil && windows.SetConsoleMode(handle, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
