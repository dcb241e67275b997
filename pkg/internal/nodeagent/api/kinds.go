package api

import (
	"context"
	"log/slog"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/gentype"
)

// Object is a pointer to one of Kubernetes' types.
type Object interface {
	runtime.Object
	metav1.Object
}

// Kind reaches the objects of one kind.
type Kind[T Object] struct {
	// In returns a client for a namespace. The empty name is for all namespaces, and for kinds that have none.
	In func(namespace string) *gentype.Client[T]

	list     func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error)
	example  T
	resource string
	log      *slog.Logger
}

func kindOf[Item, List any, T interface {
	*Item
	Object
}, L interface {
	*List
	runtime.Object
}](c *Client, version schema.GroupVersion, resource string) Kind[T] {
	in := func(namespace string) *gentype.ClientWithList[T, L] {
		return gentype.NewClientWithList(resource, c.groups[version], runtime.NewParameterCodec(c.scheme), namespace,
			func() T { return new(Item) }, func() L { return new(List) }, gentype.PrefersProtobuf[T]())
	}
	return Kind[T]{
		In: func(namespace string) *gentype.Client[T] { return in(namespace).Client },
		list: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return in("").List(ctx, options)
		},
		example: new(Item), resource: resource, log: c.Log,
	}
}

// List asks the API server itself for the objects of all namespaces, so the answer has every write that was acknowledged.
func (k Kind[T]) List(ctx context.Context, options metav1.ListOptions) (objects []T, err error) {
	list, err := k.list(ctx, options)
	if err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		objects = append(objects, item.(T))
		return nil
	})
	return objects, err
}

// Pods reaches objects of the kind Pod.
func (c *Client) Pods() Kind[*corev1.Pod] {
	return kindOf[corev1.Pod, corev1.PodList](c, corev1.SchemeGroupVersion, "pods")
}

// Namespaces reaches objects of the kind Namespace.
func (c *Client) Namespaces() Kind[*corev1.Namespace] {
	return kindOf[corev1.Namespace, corev1.NamespaceList](c, corev1.SchemeGroupVersion, "namespaces")
}

// Services reaches objects of the kind Service.
func (c *Client) Services() Kind[*corev1.Service] {
	return kindOf[corev1.Service, corev1.ServiceList](c, corev1.SchemeGroupVersion, "services")
}

// Secrets reaches objects of the kind Secret.
func (c *Client) Secrets() Kind[*corev1.Secret] {
	return kindOf[corev1.Secret, corev1.SecretList](c, corev1.SchemeGroupVersion, "secrets")
}

// Events reaches objects of the kind Event.
func (c *Client) Events() Kind[*corev1.Event] {
	return kindOf[corev1.Event, corev1.EventList](c, corev1.SchemeGroupVersion, "events")
}

// Claims reaches objects of the kind PersistentVolumeClaim.
func (c *Client) Claims() Kind[*corev1.PersistentVolumeClaim] {
	return kindOf[corev1.PersistentVolumeClaim, corev1.PersistentVolumeClaimList](c, corev1.SchemeGroupVersion, "persistentvolumeclaims")
}

// Volumes reaches objects of the kind PersistentVolume.
func (c *Client) Volumes() Kind[*corev1.PersistentVolume] {
	return kindOf[corev1.PersistentVolume, corev1.PersistentVolumeList](c, corev1.SchemeGroupVersion, "persistentvolumes")
}

// EndpointSlices reaches objects of the kind EndpointSlice.
func (c *Client) EndpointSlices() Kind[*discoveryv1.EndpointSlice] {
	return kindOf[discoveryv1.EndpointSlice, discoveryv1.EndpointSliceList](c, discoveryv1.SchemeGroupVersion, "endpointslices")
}

// Ingresses reaches objects of the kind Ingress.
func (c *Client) Ingresses() Kind[*networkingv1.Ingress] {
	return kindOf[networkingv1.Ingress, networkingv1.IngressList](c, networkingv1.SchemeGroupVersion, "ingresses")
}

// IngressClasses reaches objects of the kind IngressClass.
func (c *Client) IngressClasses() Kind[*networkingv1.IngressClass] {
	return kindOf[networkingv1.IngressClass, networkingv1.IngressClassList](c, networkingv1.SchemeGroupVersion, "ingressclasses")
}

// Policies reaches objects of the kind NetworkPolicy.
func (c *Client) Policies() Kind[*networkingv1.NetworkPolicy] {
	return kindOf[networkingv1.NetworkPolicy, networkingv1.NetworkPolicyList](c, networkingv1.SchemeGroupVersion, "networkpolicies")
}

// ClusterRoles reaches objects of the kind ClusterRole.
func (c *Client) ClusterRoles() Kind[*rbacv1.ClusterRole] {
	return kindOf[rbacv1.ClusterRole, rbacv1.ClusterRoleList](c, rbacv1.SchemeGroupVersion, "clusterroles")
}

// ClusterRoleBindings reaches objects of the kind ClusterRoleBinding.
func (c *Client) ClusterRoleBindings() Kind[*rbacv1.ClusterRoleBinding] {
	return kindOf[rbacv1.ClusterRoleBinding, rbacv1.ClusterRoleBindingList](c, rbacv1.SchemeGroupVersion, "clusterrolebindings")
}

// Nodes reaches objects of the kind Node.
func (c *Client) Nodes() Kind[*corev1.Node] {
	return kindOf[corev1.Node, corev1.NodeList](c, corev1.SchemeGroupVersion, "nodes")
}

// Jobs reaches objects of the kind Job.
func (c *Client) Jobs() Kind[*batchv1.Job] {
	return kindOf[batchv1.Job, batchv1.JobList](c, batchv1.SchemeGroupVersion, "jobs")
}

// CronJobs reaches objects of the kind CronJob.
func (c *Client) CronJobs() Kind[*batchv1.CronJob] {
	return kindOf[batchv1.CronJob, batchv1.CronJobList](c, batchv1.SchemeGroupVersion, "cronjobs")
}
