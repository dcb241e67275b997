package driver

import "context"

// Relayer is a Driver that can let machines reach servers on the host's loopback.
type Relayer interface {
	// Relay takes host:port addresses, and maps each that it can relay to the
	// address that machines should use. It ends all other relays of the cluster.
	Relay(ctx context.Context, machine Machine, host Host, addresses []string) (map[string]string, error)
}
