// Package ingressdns is a name server that gives the node's address for the host of each Ingress, as minikube's addon does.
// It knows no other names, and passes no question on.
package ingressdns

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"

	"golang.org/x/sync/errgroup"
	networkingv1 "k8s.io/api/networking/v1"

	"devk/pkg/internal/nodeagent/api"
	"devk/pkg/internal/nodeagent/spec"
)

// Run answers at the node's own address, over UDP and TCP, until ctx ends.
func Run(ctx context.Context, client *api.Client, config spec.Config) error {
	ingresses := client.Ingresses().Mirror(ctx, api.Watch[*networkingv1.Ingress]{Keys: hostsOf})
	if err := ingresses.Await(ctx); err != nil {
		return err
	}
	names := zone{address: config.Address, has: func(host string) bool { return len(ingresses.Find(host)) > 0 }}
	address := netip.AddrPortFrom(config.Address, spec.NameServerPort)
	streams, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
	if err != nil {
		return fmt.Errorf("listening for questions: %w", err)
	}
	defer streams.Close()
	packets, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(address))
	if err != nil {
		return fmt.Errorf("listening for questions: %w", err)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return names.servePackets(packets) })
	group.Go(func() error { return names.serveStreams(streams) })
	<-ctx.Done()
	_, _ = streams.Close(), packets.Close()
	return group.Wait()
}

func hostsOf(ingress *networkingv1.Ingress) (hosts []string) {
	for _, rule := range ingress.Spec.Rules {
		if rule.Host != "" {
			hosts = append(hosts, rule.Host)
		}
	}
	return hosts
}

func (z zone) servePackets(socket *net.UDPConn) error {
	for buffer := make([]byte, 4096); ; {
		size, client, err := socket.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return fmt.Errorf("reading a question: %w", err)
		}
		if answer := z.answer(buffer[:size]); answer != nil {
			// A client that gets no answer asks again.
			_, _ = socket.WriteToUDPAddrPort(answer, client)
		}
	}
}

func (z zone) serveStreams(listener net.Listener) error {
	for {
		client, err := listener.Accept()
		if err != nil {
			return fmt.Errorf("accepting a client: %w", err)
		}
		go z.serveStream(client)
	}
}

// serveStream answers one client for a few seconds. Each message has its length before it.
func (z zone) serveStream(client net.Conn) {
	defer client.Close()
	_ = client.SetDeadline(time.Now().Add(10 * time.Second))
	for size := uint16(0); binary.Read(client, binary.BigEndian, &size) == nil; {
		question := make([]byte, size)
		if _, err := io.ReadFull(client, question); err != nil {
			return
		}
		answer := z.answer(question)
		if answer == nil {
			return
		}
		_, _ = client.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(answer))), answer...))
	}
}
