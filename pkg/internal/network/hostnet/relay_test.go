package hostnet

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"testing"
)

func listenAnywhere(t *testing.T) net.Listener {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func TestRelayServesAdmittedClientsAlone(t *testing.T) {
	for subnet, want := range map[string]string{"127.0.0.0/8": "got a question", "192.0.2.0/24": ""} {
		server, relay := listenAnywhere(t), listenAnywhere(t)
		// It answers only once the question has ended.
		go func() {
			if client, err := server.Accept(); err == nil {
				question, _ := io.ReadAll(client)
				_, _ = io.WriteString(client, "got "+string(question))
				_ = client.Close()
			}
		}()
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() { ended <- Relay(ctx, relay, server.Addr().String(), netip.MustParsePrefix(subnet).Contains) }()

		client, err := new(net.Dialer).DialContext(ctx, "tcp", relay.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(client, "a question")
		_ = client.(*net.TCPConn).CloseWrite()
		if answer, _ := io.ReadAll(client); string(answer) != want {
			t.Errorf("for %s: got %q, want %q", subnet, answer, want)
		}
		cancel()
		if err := errors.Join(client.Close(), <-ended); !errors.Is(err, context.Canceled) {
			t.Errorf("the relay ended with %v", err)
		}
	}
}
