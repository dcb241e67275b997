package kubeadm

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/state"
)

const (
	systemCore = "/api/v1/namespaces/kube-system/"
	systemApps = "/apis/apps/v1/namespaces/kube-system/"
	// firstRevision stands where the deployment controller would put a hash.
	firstRevision = "first"
)

// headStart does for a new cluster's system pods what Kubernetes would do a few seconds later.
type headStart struct {
	client *kube.Client
	// nodes are all the nodes that are up.
	nodes []state.Node
	// host is this computer's address for pods, if they have one.
	host      netip.Addr
	kubeProxy bool
	caCert    string
}

// createSystemPods creates the first pods of kube-proxy and CoreDNS just as their
// controllers would, seconds before the controller manager is up. The pods start
// meanwhile, and the controllers then find them and carry on.
func (h headStart) createSystemPods(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if !h.kubeProxy {
			return nil
		}
		set, err := kube.Await[appsv1.DaemonSet](ctx, h.client, systemApps+"daemonsets", "kube-proxy", nil)
		if err != nil || set.Status.ObservedGeneration > 0 {
			return err
		}
		// By this label the controller knows that the pod is up to date.
		template := withLabel(set.Spec.Template, "pod-template-generation", strconv.FormatInt(set.Generation, 10))
		// A pod that asks for no CPU gets next to none while the control plane starts, and Services wait for this one.
		for i := range template.Spec.Containers {
			template.Spec.Containers[i].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}
		}
		for _, node := range h.nodes {
			if err := createPod(ctx, h.client, node, template, ownedBy(&set.ObjectMeta, "DaemonSet")); err != nil {
				return err
			}
		}
		return nil
	})
	group.Go(func() error {
		deployment, err := kube.Await[appsv1.Deployment](ctx, h.client, systemApps+"deployments", "coredns", nil)
		if err == nil {
			err = nameHost(ctx, h.client, h.host)
		}
		if err != nil || deployment.Status.ObservedGeneration > 0 {
			return err
		}
		set := firstReplicaSet(deployment)
		if err := kube.Retry(ctx, func() error { return kube.Ensure(ctx, h.client, systemApps+"replicasets", set) }); err != nil {
			return err
		}
		if set, err = kube.Get[appsv1.ReplicaSet](ctx, h.client, systemApps+"replicasets/"+set.Name); err != nil {
			return err
		}
		// Each replica gets a control plane of its own.
		controlPlanes := slices.DeleteFunc(slices.Clone(h.nodes), func(node state.Node) bool { return !node.ControlPlane })
		// The kubelet's first probe always comes too early, and its next a second later. A lone replica has no other to leave the work to.
		template := *set.Spec.Template.DeepCopy()
		if *set.Spec.Replicas == 1 {
			template.Spec.Containers[0].ReadinessProbe = nil
		}
		for _, node := range controlPlanes[:min(len(controlPlanes), int(*set.Spec.Replicas))] {
			if err := createPod(ctx, h.client, node, template, ownedBy(&set.ObjectMeta, "ReplicaSet")); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

// admitSystemPods creates what the pods refer to and Kubernetes would add a little later.
func (h headStart) admitSystemPods(ctx context.Context) error {
	const clusterCritical = 2000000000
	for _, class := range []schedulingv1.PriorityClass{
		{
			ObjectMeta: metav1.ObjectMeta{Name: "system-node-critical"},
			Value:      clusterCritical + 1000, Description: "For pods that their node depends on.",
		},
		{
			ObjectMeta: metav1.ObjectMeta{Name: "system-cluster-critical"},
			Value:      clusterCritical, Description: "For pods that the cluster depends on.",
		},
	} {
		if err := kube.Ensure(ctx, h.client, "/apis/scheduling.k8s.io/v1/priorityclasses", class); err != nil {
			return err
		}
	}
	return kube.Ensure(ctx, h.client, systemCore+"configmaps", corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "kube-root-ca.crt"}, Data: map[string]string{"ca.crt": h.caCert},
	})
}

func firstReplicaSet(deployment appsv1.Deployment) appsv1.ReplicaSet {
	template := withLabel(deployment.Spec.Template, appsv1.DefaultDeploymentUniqueLabelKey, firstRevision)
	return appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Name: deployment.Name + "-" + firstRevision, Labels: template.Labels,
			OwnerReferences: []metav1.OwnerReference{ownedBy(&deployment.ObjectMeta, "Deployment")},
		},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: deployment.Spec.Replicas, Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template,
		},
	}
}

func createPod(
	ctx context.Context, client *kube.Client, node state.Node, template corev1.PodTemplateSpec, owner metav1.OwnerReference,
) error {
	pod := corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	// The name is the same on every try, so that there is never a second pod.
	pod.Name = owner.Name + "-" + string(owner.UID)[:4] + strconv.Itoa(node.Slot)
	pod.OwnerReferences, pod.Spec.NodeName = []metav1.OwnerReference{owner}, node.Name
	return kube.Retry(ctx, func() error { return kube.Ensure(ctx, client, systemCore+"pods", pod) })
}

func withLabel(template corev1.PodTemplateSpec, key, value string) corev1.PodTemplateSpec {
	template.Labels = maps.Clone(template.Labels)
	template.Labels[key] = value
	return template
}

func ownedBy(owner metav1.Object, kind string) metav1.OwnerReference {
	return *metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))
}
