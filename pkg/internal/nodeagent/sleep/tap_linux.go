package sleep

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"time"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// headerBytes is enough for any IPv4 header and the ports behind it.
const headerBytes = 64

// knockFilter passes UDP datagrams, and the packets that begin TCP connections.
func knockFilter() []bpf.Instruction {
	const syn, ack = 0x02, 0x10
	return []bpf.Instruction{
		bpf.LoadAbsolute{Off: 0, Size: 1},
		bpf.ALUOpConstant{Op: bpf.ALUOpShiftRight, Val: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: 4, SkipFalse: 3},
		// X gets the length of the IP header, and A the protocol.
		bpf.LoadMemShift{Off: 0},
		bpf.LoadAbsolute{Off: 9, Size: 1},
		bpf.Jump{Skip: 3},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: 6, SkipFalse: 8},
		bpf.LoadConstant{Dst: bpf.RegX, Val: 40},
		bpf.LoadAbsolute{Off: 6, Size: 1},

		bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.IPPROTO_UDP, SkipTrue: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.IPPROTO_TCP, SkipFalse: 4},
		bpf.LoadIndirect{Off: 13, Size: 1},
		bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: syn | ack},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: syn, SkipFalse: 1},
		bpf.RetConstant{Val: headerBytes},
		bpf.RetConstant{Val: 0},
	}
}

// openTap returns a file with the start of each packet that passes knockFilter, on any of the node's interfaces.
func openTap() (*os.File, error) {
	program, err := bpf.Assemble(knockFilter())
	if err != nil {
		return nil, err
	}
	filter := make([]unix.SockFilter, len(program))
	for i, step := range program {
		filter[i] = unix.SockFilter{Code: step.Op, Jt: step.Jt, Jf: step.Jf, K: step.K}
	}
	// The kernel takes the protocol in the network's byte order.
	all := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
	socket, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, int(all))
	if err != nil {
		return nil, fmt.Errorf("watching the node's packets: %w", err)
	}
	tap := os.NewFile(uintptr(socket), "tap")
	attached := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if err := unix.SetsockoptSockFprog(socket, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, attached); err != nil {
		return nil, errors.Join(fmt.Errorf("filtering the node's packets: %w", err), tap.Close())
	}
	return tap, nil
}

// awaitKnock names the first packet that needs something which sleeps. It returns nothing if ctx ends first.
func (t *traffic) awaitKnock(ctx context.Context, tap *os.File) (string, error) {
	defer context.AfterFunc(ctx, func() { _ = tap.SetReadDeadline(time.Now()) })()
	for packet := make([]byte, headerBytes); ; {
		size, err := tap.Read(packet)
		if ctx.Err() != nil {
			return "", nil
		} else if err != nil {
			return "", fmt.Errorf("watching the node's packets: %w", err)
		}
		// Docker's resolver is on the loopback, and a pod's port is always reached at the pod's own address in the end.
		switch protocol, to := destination(packet[:size]); {
		case protocol == unix.IPPROTO_TCP && t.wakes(to),
			protocol == unix.IPPROTO_UDP && t.network.has(to.Addr()) && !to.Addr().IsLoopback():
			return "a packet for " + to.String(), nil
		}
	}
}

// destination returns zeros for what is not an IP packet.
func destination(packet []byte) (protocol byte, to netip.AddrPort) {
	var address []byte
	var length int
	switch {
	case len(packet) >= 20 && packet[0]>>4 == 4:
		protocol, address, length = packet[9], packet[16:20], 4*int(packet[0]&0xf)
	case len(packet) >= 40 && packet[0]>>4 == 6:
		protocol, address, length = packet[6], packet[24:40], 40
	}
	if address == nil || len(packet) < length+4 {
		return 0, to
	}
	return protocol, addressOf(address, binary.BigEndian.Uint16(packet[length+2:]))
}
