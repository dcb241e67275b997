package streams

import (
	"encoding/binary"
	"math"
	"net"
)

const lengthSize = 2

// framed turns a connection of datagrams into a stream, in which each datagram follows its length.
type framed struct {
	net.Conn
	// unread is what is left of the datagram in buffer. unwritten is a datagram of which only a part has come.
	buffer, unread, unwritten []byte
}

func (f *framed) Read(into []byte) (int, error) {
	if len(f.unread) == 0 {
		if f.buffer == nil {
			f.buffer = make([]byte, lengthSize+math.MaxUint16)
		}
		size, err := f.Conn.Read(f.buffer[lengthSize:])
		if err != nil {
			return 0, err
		}
		binary.BigEndian.PutUint16(f.buffer, uint16(size))
		f.unread = f.buffer[:lengthSize+size]
	}
	n := copy(into, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

func (f *framed) Write(data []byte) (int, error) {
	f.unwritten = append(f.unwritten, data...)
	for len(f.unwritten) >= lengthSize {
		end := lengthSize + int(binary.BigEndian.Uint16(f.unwritten))
		if len(f.unwritten) < end {
			break
		}
		if _, err := f.Conn.Write(f.unwritten[lengthSize:end]); err != nil {
			return 0, err
		}
		f.unwritten = f.unwritten[end:]
	}
	return len(data), nil
}

// CloseWrite ends both directions, since UDP has no way to end one.
func (f *framed) CloseWrite() error { return f.Close() }
