package hostnet

import (
	"encoding/binary"
	"net"
	"net/netip"
	"os"
	"strconv"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// IsOtherUsers reports whether the client of a connection on the loopback may be a program of another user.
// Root could read this user's keys anyway, and the user behind sudo counts as this one.
func IsOtherUsers(client *net.TCPConn) bool {
	// These are the places of two fields in the kernel's inet_diag_msg.
	const userAt, inodeAt = 64, 68
	// netlink.SocketGet would have the kernel walk through all of its sockets.
	request := nl.NewNetlinkRequest(nl.SOCK_DIAG_BY_FAMILY, 0)
	request.AddRawData(socketQuery(client.RemoteAddr().(*net.TCPAddr).AddrPort(), client.LocalAddr().(*net.TCPAddr).AddrPort()))
	answers, err := request.Execute(unix.NETLINK_INET_DIAG, nl.SOCK_DIAG_BY_FAMILY)
	// A client that the kernel does not have is outside it, as Windows is for WSL.
	if err != nil || len(answers) != 1 || len(answers[0]) < inodeAt+4 {
		return false
	}
	user := int(binary.NativeEndian.Uint32(answers[0][userAt:]))
	// A socket that its program has closed already looks like root's, whoever made it.
	closed := binary.NativeEndian.Uint32(answers[0][inodeAt:]) == 0
	return closed || user != 0 && user != os.Getuid() && strconv.Itoa(user) != os.Getenv("SUDO_UID")
}

// socketQuery is the kernel's inet_diag_req_v2 for the TCP socket that leads from one address to another.
func socketQuery(from, to netip.AddrPort) []byte {
	const anyStateOrCookie = ^uint32(0)
	query := []byte{unix.AF_INET6, unix.IPPROTO_TCP, 0, 0}
	if from.Addr().Unmap().Is4() {
		query[0] = unix.AF_INET
	}
	query = binary.NativeEndian.AppendUint32(query, anyStateOrCookie)
	query = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(query, from.Port()), to.Port())
	for _, address := range []netip.Addr{from.Addr(), to.Addr()} {
		var field [16]byte
		copy(field[:], address.Unmap().AsSlice())
		query = append(query, field[:]...)
	}
	for _, field := range []uint32{0, anyStateOrCookie, anyStateOrCookie} {
		query = binary.NativeEndian.AppendUint32(query, field)
	}
	return query
}
