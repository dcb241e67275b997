package share

import (
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"path"
	"sync"

	"github.com/pkg/sftp"
)

// folderModes passes SFTP requests on unchanged, and notes the mode that each request for a new folder asks for.
// The SFTP library drops that mode before it calls a handler.
type folderModes struct {
	requests io.Reader
	// unread is what is left of the packet that is being passed on.
	unread []byte

	mu    sync.Mutex
	modes map[string]fs.FileMode
}

func (m *folderModes) Read(into []byte) (int, error) {
	if len(m.unread) == 0 {
		const lengthSize, longestPacket = 4, 1 << 20
		packet := make([]byte, lengthSize)
		if _, err := io.ReadFull(m.requests, packet); err != nil {
			return 0, err
		}
		length := binary.BigEndian.Uint32(packet)
		if length > longestPacket {
			return 0, fmt.Errorf("reading an SFTP request: it has %d bytes", length)
		}
		packet = append(packet, make([]byte, length)...)
		if _, err := io.ReadFull(m.requests, packet[lengthSize:]); err != nil {
			return 0, err
		}
		m.note(packet[lengthSize:])
		m.unread = packet
	}
	n := copy(into, m.unread)
	m.unread = m.unread[n:]
	return n, nil
}

// note reads a request of the type SSH_FXP_MKDIR: its type, its ID, its path and its attributes.
func (m *folderModes) note(request []byte) {
	const mkdir, beforePath = 14, 1 + 4 + 4
	if len(request) < beforePath || request[0] != mkdir {
		return
	}
	pathLength, rest := uint64(binary.BigEndian.Uint32(request[beforePath-4:])), request[beforePath:]
	if uint64(len(rest)) < pathLength+4 {
		return
	}
	name, attributes := path.Clean("/"+string(rest[:pathLength])), rest[pathLength:]
	// The flags say which attributes follow. A size and an owner, of eight bytes each, come before the mode.
	const hasSize, hasOwner, hasMode = 1, 2, 4
	flags, at := binary.BigEndian.Uint32(attributes), 4
	for _, earlier := range []uint32{hasSize, hasOwner} {
		if flags&earlier != 0 {
			at += 8
		}
	}
	if flags&hasMode == 0 || len(attributes) < at+4 {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.modes[name] = allowedMode(&sftp.FileStat{Mode: binary.BigEndian.Uint32(attributes[at:])}, true)
}

// take returns the mode that was asked for a folder, and forgets it.
func (m *folderModes) take(name string) (mode fs.FileMode, asked bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	mode, asked = m.modes[name]
	delete(m.modes, name)
	return mode, asked
}

// allowedMode never lets a node make a program that runs with the rights of the user who shares the folder.
func allowedMode(asked *sftp.FileStat, ofFolder bool) fs.FileMode {
	if ofFolder {
		return asked.FileMode() & (fs.ModePerm | fs.ModeSticky | fs.ModeSetgid)
	}
	return asked.FileMode().Perm()
}
