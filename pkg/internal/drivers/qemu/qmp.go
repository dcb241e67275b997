package qemu

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"devk/pkg/driver"
	"devk/pkg/driver/hypervisor"
)

const (
	answerTimeout = 5 * time.Second
	// macOS has the shorter limit, of 104 bytes with the final zero.
	maxSocketPath = 103
)

var errGone = errors.New("QEMU is not running")

// answer has the fields of query-status, the one command whose result devk reads.
type answer struct {
	Running bool   `json:"running"`
	Status  string `json:"status"`
}

// execute runs QMP commands in turn and returns the last answer. QEMU serves one
// client at a time, so no connection is kept.
func execute(ctx context.Context, machine driver.Machine, commands ...string) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	var last answer
	conn, err := dial(ctx, filepath.Join(hypervisor.Dir(machine), socketFile))
	if err == nil {
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
		last, err = converse(conn, commands)
	}
	for _, gone := range []error{fs.ErrNotExist, syscall.ECONNREFUSED, syscall.ECONNRESET, syscall.EPIPE, io.EOF, io.ErrUnexpectedEOF} {
		if errors.Is(err, gone) {
			return last, errGone
		}
	}
	return last, err
}

func converse(conn io.ReadWriter, commands []string) (answer, error) {
	var last answer
	messages := json.NewDecoder(conn)
	for _, command := range append([]string{"qmp_capabilities"}, commands...) {
		if err := json.NewEncoder(conn).Encode(map[string]string{"execute": command}); err != nil {
			return last, err
		}
		var message struct {
			Return *answer `json:"return"`
			Error  *struct {
				Description string `json:"desc"`
			} `json:"error"`
		}
		// The greeting and events have neither field.
		for message.Return == nil {
			if err := messages.Decode(&message); err != nil {
				return last, err
			}
			if message.Error != nil {
				return last, fmt.Errorf("QEMU refused %s: %s", command, message.Error.Description)
			}
		}
		last = *message.Return
	}
	return last, nil
}

// dial reaches a socket whose path is too long through a short link.
func dial(ctx context.Context, socket string) (net.Conn, error) {
	if len(socket) > maxSocketPath {
		// Not TMPDIR, which may be long itself.
		dir, err := os.MkdirTemp("/tmp", "devk-")
		if err != nil {
			return nil, fmt.Errorf("linking to QEMU's socket: %s", err.Error())
		}
		defer os.RemoveAll(dir)
		target, err := filepath.Abs(socket)
		if socket = filepath.Join(dir, socketFile); err == nil {
			err = os.Symlink(target, socket)
		}
		if err != nil {
			return nil, fmt.Errorf("linking to QEMU's socket: %w", err)
		}
	}
	return new(net.Dialer).DialContext(ctx, "unix", socket)
}
