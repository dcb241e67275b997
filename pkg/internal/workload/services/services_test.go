package services

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"devk/pkg/driver"
	"devk/pkg/internal/sys/shell/shelltest"
)

func TestDirect(t *testing.T) {
	published := []driver.Port{{HostIP: netip.IPv4Unspecified(), HostPort: 8080, NodePort: 30080, Protocol: "tcp"}}
	for _, c := range []struct {
		routable bool
		nodePort int32
		want     string
	}{{true, 30080, "10.0.0.2:30080"}, {true, 0, ""}, {false, 30080, "127.0.0.1:8080"}, {false, 30081, ""}} {
		address, direct := Reach{netip.MustParseAddr("10.0.0.2"), c.routable, published}.Direct(corev1.ServicePort{NodePort: c.nodePort})
		if direct != (c.want != "") || direct && address.String() != c.want {
			t.Errorf("%+v: got %v", c, address)
		}
	}
}

// The server answers only once the client has finished, so both ends must be passed on.
func TestForwardPassesOnEachEnd(t *testing.T) {
	server, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	go func() {
		if peer, err := server.Accept(); err == nil {
			request, _ := io.ReadAll(peer)
			_, _ = peer.Write(request)
			_ = peer.Close()
		}
	}()
	forwarder := Forwarder{func(_ context.Context, work func(driver.Runner) error) error { return work(shelltest.ThisComputer{}) }, slog.New(slog.DiscardHandler)}
	forward, err := forwarder.Listen(t.Context(), netip.MustParseAddrPort("127.0.0.1:0"), netip.MustParseAddrPort(server.Addr().String()))
	if err != nil {
		t.Fatal(err)
	}
	defer forward.Close()
	client, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(forward.Address))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	sent := strings.Repeat("\x00\xff\r\n0", 100_000)
	_, _ = io.WriteString(client, sent)
	_ = client.CloseWrite()
	if got, err := io.ReadAll(client); string(got) != sent {
		t.Errorf("got %d of %d bytes, %v", len(got), len(sent), err)
	}
}
