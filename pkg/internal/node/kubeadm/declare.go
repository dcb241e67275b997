package kubeadm

import (
	"context"
	"maps"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/state"
)

const rolePrefix = "node-role.kubernetes.io/"

func (s Setup) declareNodes(ctx context.Context, client *kube.Client, nodes []state.Node) error {
	const atOnce = 16
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, node := range nodes {
		if !node.Leaving() {
			group.Go(func() error { return client.Declare(ctx, s.declaration(node)) })
		}
	}
	return group.Wait()
}

// declaration does the job of kubeadm's mark-control-plane phase, for any mix of roles.
func (s Setup) declaration(node state.Node) kube.Declaration {
	wanted := kube.Declaration{Name: node.Name, Labels: map[string]string{}}
	for _, prefix := range s.PodRangesOf(node) {
		wanted.PodCIDRs = append(wanted.PodCIDRs, prefix.String())
	}
	if node.Core() {
		role := rolePrefix + node.Roles()[0]
		wanted.Labels[role] = ""
		if !node.Worker {
			wanted.Taints = []corev1.Taint{{Key: role, Effect: corev1.TaintEffectNoSchedule}}
		}
	}
	maps.Copy(wanted.Labels, node.Labels)
	for _, taint := range node.Taints {
		wanted.Taints = append(wanted.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
	}
	return wanted
}
