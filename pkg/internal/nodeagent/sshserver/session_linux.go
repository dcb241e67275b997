package sshserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"
)

// session runs one command, shell or transfer.
type session struct {
	channel ssh.Channel
	// terminal and its far end are nil unless the client has asked for one.
	terminal, far *os.File
	term          string
	begun         bool
}

type windowSize struct{ Columns, Rows, Width, Height uint32 }

func (s *session) serve(ctx context.Context, requests <-chan *ssh.Request) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	defer func() { _, _ = s.terminal.Close(), s.far.Close() }()
	for request := range requests {
		work, err := s.take(ctx, request)
		_ = request.Reply(err == nil, nil)
		if err == nil && work != nil {
			s.begun = true
			go func() {
				_, _ = s.channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{work()}))
				_ = s.channel.Close()
			}()
		}
	}
}

// take returns the work that a request begins, if any, which gives the exit status.
func (s *session) take(ctx context.Context, request *ssh.Request) (func() uint32, error) {
	var text struct{ Text string }
	switch kind := request.Type; {
	case kind == "window-change" && s.terminal != nil:
		var size windowSize
		return nil, errors.Join(ssh.Unmarshal(request.Payload, &size), s.resize(size))
	case s.begun:
	case kind == "pty-req" && s.terminal == nil:
		return nil, s.openTerminal(request.Payload)
	case kind == "shell":
		return func() uint32 { return s.run(ctx, "--login") }, nil
	case kind == "exec":
		return func() uint32 { return s.run(ctx, "-c", text.Text) }, ssh.Unmarshal(request.Payload, &text)
	case kind == "subsystem" && ssh.Unmarshal(request.Payload, &text) == nil && text.Text == "sftp":
		return s.transfer, nil
	}
	return nil, errors.ErrUnsupported
}

func (s *session) openTerminal(payload []byte) (err error) {
	var asked struct {
		Term                         string
		Columns, Rows, Width, Height uint32
		Modes                        string
	}
	if err := ssh.Unmarshal(payload, &asked); err != nil {
		return err
	}
	if s.terminal, err = os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0); err != nil {
		return err
	}
	number, err := unix.IoctlGetInt(int(s.terminal.Fd()), unix.TIOCGPTN)
	if err := errors.Join(err, unix.IoctlSetPointerInt(int(s.terminal.Fd()), unix.TIOCSPTLCK, 0)); err != nil {
		return err
	}
	s.term = asked.Term
	s.far, err = os.OpenFile("/dev/pts/"+strconv.Itoa(number), os.O_RDWR|unix.O_NOCTTY, 0)
	return errors.Join(err, s.resize(windowSize{Columns: asked.Columns, Rows: asked.Rows}))
}

func (s *session) resize(size windowSize) error {
	return unix.IoctlSetWinsize(int(s.terminal.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(size.Columns), Row: uint16(size.Rows)})
}

func (s *session) run(ctx context.Context, args ...string) uint32 {
	const failedToRun, signalled = 255, 128
	command := exec.CommandContext(ctx, "bash", args...)
	command.Dir, command.SysProcAttr = os.Getenv("HOME"), &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return unix.Kill(-command.Process.Pid, unix.SIGHUP) }
	run := s.runPiped
	if s.far != nil {
		run = s.runOnTerminal
	}
	if err := run(command); command.ProcessState == nil {
		_, _ = fmt.Fprintln(s.channel.Stderr(), err)
		return failedToRun
	}
	if status := command.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return signalled + uint32(status.Signal())
	}
	return uint32(command.ProcessState.ExitCode())
}

// runPiped does not wait for the end of the client's input, which may never come.
func (s *session) runPiped(command *exec.Cmd) error {
	input, err := command.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(input, s.channel)
		_ = input.Close()
	}()
	command.Stdout, command.Stderr = s.channel, s.channel.Stderr()
	return command.Run()
}

func (s *session) runOnTerminal(command *exec.Cmd) error {
	command.Stdin, command.Stdout, command.Stderr = s.far, s.far, s.far
	command.Env, command.SysProcAttr.Setctty = append(os.Environ(), "TERM="+s.term), true
	shown := make(chan struct{})
	go func() { _, _ = io.Copy(s.terminal, s.channel) }()
	go func() {
		defer close(shown)
		_, _ = io.Copy(s.channel, s.terminal)
	}()
	err := command.Run()
	_ = s.far.Close()
	// A process in the background may keep the terminal open.
	select {
	case <-shown:
	case <-time.After(time.Second):
	}
	return err
}

func (s *session) transfer() uint32 {
	// The server would close the channel before the exit status is sent.
	server, err := sftp.NewServer(unclosed{s.channel}, sftp.WithServerWorkingDirectory(os.Getenv("HOME")))
	if err == nil {
		err = server.Serve()
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return 1
	}
	return 0
}

type unclosed struct{ io.ReadWriter }

func (unclosed) Close() error { return nil }
