package sleep

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"devk/pkg/internal/nodeagent/procs"
)

// socket is a TCP socket of the node's own network, which listens or is connected or connecting.
type socket struct {
	local, remote netip.AddrPort
	listens       bool
}

// listSockets returns the sockets by their inodes. It reads /proc, since not every kernel has the module for sock_diag.
func listSockets() (map[string]socket, error) {
	all := map[string]socket{}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		content, err := os.ReadFile(table)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("listing the node's sockets: %w", err)
		}
		parseSockets(string(content), all)
	}
	return all, nil
}

func parseSockets(table string, into map[string]socket) {
	const local, remote, state, inode = 1, 2, 3, 9
	const established, connecting, listening = "01", "02", "0A"
	for line := range strings.Lines(table) {
		// A connection that nobody has accepted yet has no inode.
		fields := strings.Fields(line)
		if len(fields) > inode && fields[inode] != "0" && slices.Contains([]string{established, connecting, listening}, fields[state]) {
			into[fields[inode]] = socket{parseAddress(fields[local]), parseAddress(fields[remote]), fields[state] == listening}
		}
	}
}

// parseAddress reads hexadecimal text, in which each word of the address has the processor's byte order.
func parseAddress(text string) netip.AddrPort {
	host, portText, _ := strings.Cut(text, ":")
	raw, _ := hex.DecodeString(host)
	for word := raw; len(word) >= 4; word = word[4:] {
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	number, _ := strconv.ParseUint(portText, 16, 16)
	return addressOf(raw, uint16(number))
}

// socketsOf has the inodes of the sockets that the processes hold.
func socketsOf(processes ...procs.Process) map[string]bool {
	held := map[string]bool{}
	for _, process := range processes {
		files, _ := os.ReadDir(process.Path("fd"))
		for _, file := range files {
			target, _ := os.Readlink(process.Path("fd/" + file.Name()))
			if inode, is := strings.CutPrefix(target, "socket:["); is {
				held[strings.TrimSuffix(inode, "]")] = true
			}
		}
	}
	return held
}
