package sshrun

import (
	"io"
	"sync"
)

// streams guards a command's output. Stdout and Stderr may be one writer, as with
// os/exec, and neither is written to once Run has returned.
type streams struct {
	// failed is told of a writer's error, since the command would block for ever.
	failed func(error)
	lock   sync.Mutex
	closed bool
}

func (s *streams) close() {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.closed = true
}

func (s *streams) guard(out io.Writer) io.Writer {
	if out == nil {
		return nil
	}
	return guarded{s, out}
}

type guarded struct {
	*streams
	out io.Writer
}

func (g guarded) Write(data []byte) (int, error) {
	g.lock.Lock()
	defer g.lock.Unlock()
	if g.closed {
		return 0, io.ErrClosedPipe
	}
	n, err := g.out.Write(data)
	if err != nil {
		g.failed(err)
	}
	return n, err
}
