package pace

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"devk/pkg/internal/nodeagent/nstest"
)

func TestMain(m *testing.M) { os.Exit(nstest.Run(m)) }

func TestOnlyTheShimOfAPodCounts(t *testing.T) {
	for line, want := range map[string]bool{
		"-namespace k8s.io -id 4f2 -address /run/containerd/containerd.sock":        true,
		"-namespace k8s.io -address /run/containerd/containerd.sock -id 4f2 start":  false,
		"-namespace k8s.io -address /run/containerd/containerd.sock -id 4f2 delete": false,
		"-namespace moby -id 4f2 -address /run/containerd/containerd.sock":          false,
		"-info": false,
		"":      false,
	} {
		if got := runsPod(strings.Fields(line)); got != want {
			t.Errorf("runsPod(%q) = %v, want %v", line, got, want)
		}
	}
}

func TestRefusalsAreHeldBack(t *testing.T) {
	output(t, "ip", "link", "set", "lo", "up")
	server, other := netip.MustParseAddrPort("127.0.0.1:8443"), netip.MustParseAddrPort("127.0.0.1:2379")

	// Each case ends the silence in its own way.
	for name, end := range map[string]func(*testing.T, context.CancelFunc){
		"until the server listens": func(t *testing.T, _ context.CancelFunc) {
			listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", server.String())
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = listener.Close() })
		},
		"until the agent stops": func(_ *testing.T, cancel context.CancelFunc) { cancel() },
		"for a limited time":    func(*testing.T, context.CancelFunc) {},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			done := make(chan error, 1)
			go func() { done <- withoutRefusals(ctx, server) }()
			for refuses(t, server) {
				select {
				case err := <-done:
					t.Fatalf("every connection was refused; withoutRefusals returned %v", err)
				case <-time.After(beat):
				}
			}
			if !refuses(t, other) {
				t.Error("another port no longer refuses connections")
			}
			end(t, cancel)
			if err := <-done; err != nil {
				t.Fatal(err)
			}
			if tables := output(t, "nft", "list", "tables"); tables != "" {
				t.Errorf("left behind: %s", tables)
			}
		})
	}
}

func refuses(t *testing.T, address netip.AddrPort) bool {
	connection, err := (&net.Dialer{Timeout: 500 * time.Millisecond}).DialContext(t.Context(), "tcp", address.String())
	if err == nil {
		_ = connection.Close()
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}

func output(t *testing.T, program string, arguments ...string) string {
	t.Helper()
	text, err := exec.CommandContext(t.Context(), program, arguments...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", program, err, text)
	}
	return string(text)
}
