package share

import (
	"bytes"
	"encoding/binary"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"testing/iotest"
)

// packet encodes an SFTP request. The library's client cannot ask for a mode as it creates, which sshfs does.
func packet(kind byte, name string, numbers ...uint32) []byte {
	body := append(binary.BigEndian.AppendUint32([]byte{kind, 0, 0, 0, 1}, uint32(len(name))), name...)
	for _, number := range numbers {
		body = binary.BigEndian.AppendUint32(body, number)
	}
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
}

func TestNewFilesHaveTheModesThatTheNodeAsksFor(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o022))
	const open, setAttributes, mkdir, writeAndCreate, withMode = 3, 9, 14, 0x0a, 4
	dir := t.TempDir()
	node := serveInTest(t, dir, false)
	for _, step := range []struct {
		request []byte
		name    string
		want    fs.FileMode
	}{
		{packet(mkdir, "/private", withMode, 0o700), "private", fs.ModeDir | 0o700},
		{packet(open, "/private/key", writeAndCreate, withMode, 0o600), "private/key", 0o600},
		{packet(open, "/private/key", writeAndCreate, withMode, 0o666), "private/key", 0o600},
		{packet(mkdir, "/common", withMode, 0o1777), "common", fs.ModeDir | fs.ModeSticky | 0o777},
		{packet(open, "/common/tool", writeAndCreate, withMode, 0o4777), "common/tool", 0o777},
		{packet(setAttributes, "/common", withMode, 0o2770), "common", fs.ModeDir | fs.ModeSetgid | 0o770},
		{packet(mkdir, "/common/inner", withMode, 0o770), "common/inner", fs.ModeDir | fs.ModeSetgid | 0o770},
		{packet(mkdir, "/plain", 0), "plain", fs.ModeDir | 0o755},
	} {
		var length uint32
		_, err := node.Write(step.request)
		if err == nil {
			err = binary.Read(node, binary.BigEndian, &length)
		}
		if _, unread := io.CopyN(io.Discard, node, int64(length)); err != nil || unread != nil {
			t.Fatal(err, unread)
		}
		if info, err := os.Stat(filepath.Join(dir, step.name)); err != nil {
			t.Error(err)
		} else if info.Mode() != step.want {
			t.Errorf("%s has the mode %v, want %v", step.name, info.Mode(), step.want)
		}
	}
}

func TestAnyRequestsArePassedOnUnchanged(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	var requests []byte
	for range 2000 {
		body := packet(14, "/folder", random.Uint32N(8), 1, 2, 3)[4:]
		body[random.IntN(len(body))] = byte(random.Uint32())
		body = body[:random.IntN(len(body)+1)]
		requests = slices.Concat(requests, binary.BigEndian.AppendUint32(nil, uint32(len(body))), body)
	}
	got, err := io.ReadAll(iotest.HalfReader(&folderModes{requests: bytes.NewReader(requests), modes: map[string]fs.FileMode{}}))
	if err != nil || !bytes.Equal(got, requests) {
		t.Errorf("%d of %d bytes came through: %v", len(got), len(requests), err)
	}
}
