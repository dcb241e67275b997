package services

import (
	"bytes"
	"context"
	"math"
	"net"
	"net/netip"
	"sync"
	"time"
)

const (
	// flowPatience is how long a flow lasts with no datagram either way. Linux forgets one that was answered after the same time.
	flowPatience = 2 * time.Minute
	// At maxFlows, the flow that has been silent for longest makes room. A resolver takes a new port for each question.
	maxFlows = 256
	// flowBacklog datagrams wait for the node. More are dropped, as a network would drop them.
	flowBacklog = 64
)

// flow is the datagrams of one client.
type flow struct {
	waiting chan []byte
	end     context.CancelFunc
	idle    *time.Timer
	used    time.Time
}

// udpPort leads each client of a socket to the target from a port of its own, so that answers find their way back.
type udpPort struct {
	through Forwarder
	socket  *net.UDPConn
	target  netip.AddrPort
	forward *Forward

	mu    sync.Mutex
	flows map[netip.AddrPort]*flow
}

// ListenUDP is Listen for UDP.
func (f Forwarder) ListenUDP(ctx context.Context, local, target netip.AddrPort, clients ...netip.Prefix) (*Forward, error) {
	socket, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(local))
	if err != nil {
		return nil, portTaken(local, err)
	}
	ctx, forward := newForward(ctx, local, socket.LocalAddr().(*net.UDPAddr).AddrPort(), socket)
	port := &udpPort{through: f, socket: socket, target: target, forward: forward, flows: map[netip.AddrPort]*flow{}}
	forward.busy.Go(func() {
		for buffer := make([]byte, math.MaxUint16); ctx.Err() == nil; {
			// Windows reports an answer that could not be delivered as the failure of a later read.
			if size, client, err := socket.ReadFromUDPAddrPort(buffer); err == nil && admits(clients, client) {
				select {
				case port.flowOf(ctx, client).waiting <- bytes.Clone(buffer[:size]):
				default:
				}
			}
		}
	})
	return forward, nil
}

func (p *udpPort) flowOf(ctx context.Context, client netip.AddrPort) *flow {
	p.mu.Lock()
	defer p.mu.Unlock()
	own := p.flows[client]
	if own == nil {
		p.makeRoom()
		ctx, end := context.WithCancel(ctx)
		own = &flow{waiting: make(chan []byte, flowBacklog), end: end, idle: time.AfterFunc(flowPatience, end)}
		p.flows[client] = own
		p.forward.busy.Go(func() { p.carry(ctx, client, own) })
	}
	own.used = time.Now()
	own.idle.Reset(flowPatience)
	return own
}

func (p *udpPort) makeRoom() {
	if len(p.flows) < maxFlows {
		return
	}
	var oldest netip.AddrPort
	for client, other := range p.flows {
		if !oldest.IsValid() || other.used.Before(p.flows[oldest].used) {
			oldest = client
		}
	}
	p.flows[oldest].end()
	delete(p.flows, oldest)
}

func (p *udpPort) carry(ctx context.Context, client netip.AddrPort, own *flow) {
	// A pipe keeps the bounds of each write for a reader whose buffer is large enough.
	near, far := net.Pipe()
	// To close this end ends the flow on the node too, which ending the context of CarryDatagrams would not.
	context.AfterFunc(ctx, func() { _ = near.Close() })
	go func() {
		defer own.end()
		defer far.Close()
		if err := p.through.CarryDatagrams(context.WithoutCancel(ctx), far, p.target); err != nil {
			p.through.Log.Debug("a forwarded flow failed", "target", p.target, "error", err)
		}
	}()
	go func() {
		buffer := make([]byte, math.MaxUint16)
		for size, err := near.Read(buffer); err == nil; size, err = near.Read(buffer) {
			own.idle.Reset(flowPatience)
			_, _ = p.socket.WriteToUDPAddrPort(buffer[:size], client)
		}
	}()
	for ctx.Err() == nil {
		select {
		case datagram := <-own.waiting:
			_, _ = near.Write(datagram)
		case <-ctx.Done():
		}
	}
	own.idle.Stop()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.flows[client] == own {
		delete(p.flows, client)
	}
}
