package kube

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"
	corev1 "k8s.io/api/core/v1"
)

// NoAddressError says that a Node has no address of the wanted types.
type NoAddressError struct {
	Types []corev1.NodeAddressType
	Has   []corev1.NodeAddress
}

func (e *NoAddressError) Error() string { return fmt.Sprintf("none of %v is among %v", e.Types, e.Has) }

// ChooseAddresses returns the first address of the first type that there is one of.
// If that is an IP, the first of the other family follows it.
func ChooseAddresses(has []corev1.NodeAddress, types []corev1.NodeAddressType) ([]string, error) {
	var ranked []string
	for _, wanted := range types {
		for _, address := range has {
			if address.Type == wanted {
				ranked = append(ranked, address.Address)
			}
		}
	}
	if len(ranked) == 0 {
		return nil, &NoAddressError{types, has}
	}
	primary, err := netip.ParseAddr(ranked[0])
	if other := slices.IndexFunc(ranked, func(text string) bool {
		address, _ := netip.ParseAddr(text)
		return err == nil && address.IsValid() && address.Is4() != primary.Is4()
	}); other > 0 {
		return []string{ranked[0], ranked[other]}, nil
	}
	return ranked[:1], nil
}

// NodeAddresses returns what a Node's kubelet reports, and waits some 15 s for its first report.
func (c *Client) NodeAddresses(ctx context.Context, name string) ([]corev1.NodeAddress, error) {
	jittered := backoff.NewExponentialBackOff(backoff.WithInitialInterval(100*time.Millisecond), backoff.WithMaxElapsedTime(15*time.Second))
	return backoff.RetryWithData(func() ([]corev1.NodeAddress, error) {
		node, err := Get[corev1.Node](ctx, c, Nodes+"/"+name)
		if err == nil && len(node.Status.Addresses) == 0 {
			err = errors.New("the kubelet has reported no address")
		}
		return node.Status.Addresses, err
	}, backoff.WithContext(jittered, ctx))
}
