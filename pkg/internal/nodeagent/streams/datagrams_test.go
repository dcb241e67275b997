package streams

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"testing"
)

// However the stream is cut into pieces, the same datagrams come out as went in.
func TestDatagramsKeepTheirBounds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sender, in := net.Pipe()
	out, receiver := net.Pipe()
	sizes := []int{0, 1, 2, 65535}
	for range 100 {
		sizes = append(sizes, random.IntN(3000))
	}
	datagram := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, sizes[i]) }
	go func() {
		defer sender.Close()
		for i := range sizes {
			_, _ = sender.Write(datagram(i))
		}
	}()
	go func() {
		defer out.Close()
		from, to := &framed{Conn: in}, &framed{Conn: out}
		for err := error(nil); err == nil; {
			_, err = io.CopyN(to, from, int64(1+random.IntN(700)))
		}
	}()
	buffer := make([]byte, 1<<17)
	for i := range sizes {
		if n, err := receiver.Read(buffer); err != nil || !bytes.Equal(buffer[:n], datagram(i)) {
			t.Fatalf("datagram %d: got %d bytes of %d, %v", i, n, sizes[i], err)
		}
	}
}
