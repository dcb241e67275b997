package kubeadm

import (
	"context"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"devk/pkg/internal/kube"
)

// PrepareUpgrade lets an upgraded API server reach the kubelets. A newer kubeadm takes its certificate
// out of the administrators' group, and makes this binding only once the whole cluster is upgraded.
func PrepareUpgrade(ctx context.Context, client *kube.Client) error {
	return kube.Retry(ctx, func() error {
		return kube.Ensure(ctx, client, "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: "kubeadm:apiserver-kubelet-client"},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "system:kubelet-api-admin"},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "kube-apiserver-kubelet-client"}},
		})
	})
}
