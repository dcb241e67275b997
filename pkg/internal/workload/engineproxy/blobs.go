package engineproxy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"net/http"

	"google.golang.org/protobuf/encoding/protowire"
)

// BuildKit lets its clients read the engine's blobs, which under Docker's containerd store are those of all images.
// `docker save` would read a whole image where only its last layer is new.

const (
	contentService = "/containerd.services.content.v1.Content/"
	grpcNotFound   = "5"
	maxMessageSize = 16 << 20
)

func withBytes(message []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), value)
}

// answers are the messages of one call.
type answers struct{ response *http.Response }

// call lasts until its last message has been read, or ctx ends.
func (b *buildKit) call(ctx context.Context, method string, message []byte) (answers, error) {
	body := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+engineHost+method, bytes.NewReader(body))
	if err != nil {
		return answers{}, err
	}
	request.Header = http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}}
	response, err := b.transport.RoundTrip(request) //nolint:bodyclose // ctx closes it.
	if err != nil {
		return answers{}, fmt.Errorf("calling %s: %w", method, err)
	}
	context.AfterFunc(ctx, func() { _ = response.Body.Close() })
	return answers{response}, nil
}

// next is only for a caller that knows that another message is due.
func (a answers) next() ([]byte, error) {
	var prefix [grpcPrefixSize]byte
	if _, err := io.ReadFull(a.response.Body, prefix[:]); err != nil {
		status := func(name string) string { return cmp.Or(a.response.Trailer.Get(name), a.response.Header.Get(name)) }
		if status("Grpc-Status") == grpcNotFound {
			return nil, fs.ErrNotExist
		}
		return nil, fmt.Errorf("reading a blob: %s %s: %w", a.response.Status, status("Grpc-Message"), io.ErrUnexpectedEOF)
	}
	size := binary.BigEndian.Uint32(prefix[1:])
	if size > maxMessageSize {
		return nil, fmt.Errorf("reading a blob: a message has %d bytes", size)
	}
	message := make([]byte, size)
	_, err := io.ReadFull(a.response.Body, message)
	return message, err
}

// openBlob implements images.Blobs.
func (b *buildKit) openBlob(ctx context.Context, digest string) (*io.SectionReader, error) {
	const digestField, infoField, sizeField = 1, 1, 2
	request := withBytes(nil, digestField, []byte(digest))
	asked, err := b.call(ctx, contentService+"Info", request)
	if err != nil {
		return nil, err
	}
	answer, err := asked.next()
	if err != nil {
		return nil, err
	}
	info := bytes.Join(bytesFields(answer, infoField), nil)
	size, _ := protowire.ConsumeVarint(bytes.Join(fields(info, sizeField, protowire.VarintType), nil))
	begin := func() (answers, error) { return b.call(ctx, contentService+"Read", request) }
	return io.NewSectionReader(&blob{begin: begin}, 0, int64(size)), nil
}

// blob can be read once, from its start to its end. Nothing is fetched until then.
type blob struct {
	begin  func() (answers, error)
	pieces answers
	unread []byte
	at     int64
}

func (b *blob) ReadAt(into []byte, offset int64) (n int, err error) {
	const dataField = 2
	if offset != b.at {
		return 0, fmt.Errorf("a blob is read at %d, and not at %d", offset, b.at)
	}
	if b.pieces.response == nil {
		b.pieces, err = b.begin()
	}
	for err == nil && n < len(into) {
		if len(b.unread) == 0 {
			var piece []byte
			piece, err = b.pieces.next()
			b.unread = bytes.Join(bytesFields(piece, dataField), nil)
		}
		copied := copy(into[n:], b.unread)
		b.unread, n = b.unread[copied:], n+copied
	}
	b.at += int64(n)
	return n, err
}
