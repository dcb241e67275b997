package snapshot

import (
	"slices"
	"strings"

	"devk/pkg/internal/node/etcd"
)

// heartbeat is true of keys that say what is alive right now. A restore leaves them alone.
func heartbeat(item etcd.Item) bool {
	key := string(item.Key)
	return item.Lease != "" && !strings.Contains(key, "/events/") ||
		strings.Contains(key, "/leases/kube-node-lease/") || strings.Contains(key, "/leases/kube-system/apiserver-")
}

// Changeable returns the items that a restore may change or delete.
func Changeable(items []etcd.Item) []etcd.Item {
	return slices.DeleteFunc(slices.Clone(items), heartbeat)
}

// Lasting returns the items that are worth saving. Events expire, and the
// controllers' leases would only keep their successors waiting.
func Lasting(items []etcd.Item) []etcd.Item {
	return slices.DeleteFunc(Changeable(items), func(item etcd.Item) bool {
		key := string(item.Key)
		return item.Lease != "" || strings.HasSuffix(key, "/leases/kube-system/kube-scheduler") || strings.HasSuffix(key, "/leases/kube-system/kube-controller-manager")
	})
}
