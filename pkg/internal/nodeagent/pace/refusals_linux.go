package pace

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"time"

	"devk/pkg/internal/nodeagent/nft"
)

const (
	table = "inet devk-pace"
	// longestSilence covers an API server that takes a few times as long to listen as is usual.
	longestSilence = 3 * time.Second
)

// withoutRefusals keeps this node from refusing its own connections to an address, until something listens there or longestSilence is over.
//
// Each of the kubelet's watches backs off by itself after a refusal, for a random time that doubles. That delays the pods by seconds.
// If the watch of pods gets through before that of Services, every container also fails to start, and waits for 10 s more. A request
// that gets no answer waits instead, and goes out on the first connection that any of the kubelet's requests makes.
func withoutRefusals(ctx context.Context, address netip.AddrPort) error {
	if listens(ctx, address) {
		return nil
	}
	// The port leaves the set by itself, so a table that a crash leaves behind does nothing.
	err := nft.Load(ctx, fmt.Sprintf(`table %[1]s
delete table %[1]s
table %[1]s {
	set starting { type inet_service; flags timeout; elements = { %[2]d timeout %[3]dms } }
	chain output { type filter hook output priority 0; oif lo tcp sport @starting tcp flags & rst == rst drop; }
}`, table, address.Port(), longestSilence.Milliseconds()))
	if err != nil {
		return fmt.Errorf("making the table %s: %w", table, err)
	}
	for end := time.Now().Add(longestSilence); ctx.Err() == nil && time.Now().Before(end) && !listens(ctx, address); {
		time.Sleep(beat)
	}
	if err := nft.Load(context.WithoutCancel(ctx), "delete table "+table); err != nil {
		return fmt.Errorf("deleting the table %s: %w", table, err)
	}
	return nil
}

func listens(ctx context.Context, address netip.AddrPort) bool {
	connection, err := (&net.Dialer{Timeout: beat}).DialContext(ctx, "tcp", address.String())
	return err == nil && connection.Close() == nil
}
