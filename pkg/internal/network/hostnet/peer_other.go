//go:build !linux

package hostnet

import "net"

// IsOtherUsers is false, since only Linux tells an ordinary user whose a TCP connection is.
func IsOtherUsers(*net.TCPConn) bool { return false }
