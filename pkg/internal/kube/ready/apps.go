package ready

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"devk/pkg/internal/kube"
)

func (w Waiter) checkApps(ctx context.Context) error {
	if err := w.checkPodsMade(ctx); err != nil {
		return err
	}
	pods, err := kube.Get[corev1.PodList](ctx, w.Client, "/api/v1/namespaces/kube-system/pods")
	if err != nil {
		return err
	}
	// A static pod is listed some time after it starts, so each control plane looks for its own.
	missing := w.Node.StaticPods()
	for _, pod := range pods.Items {
		if pod.Spec.NodeName == w.Node.Name {
			missing = slices.DeleteFunc(missing, func(component string) bool { return component == pod.Labels["component"] })
		}
		// One that has failed stays listed beside the pod that its controller makes in its place.
		if !kube.PodSettled(pod) && (pod.Status.Phase != corev1.PodFailed || !isReplaced(pod)) {
			return fmt.Errorf("the pod %s is not ready", pod.Name)
		}
	}
	if len(missing) > 0 {
		return errors.Join(fmt.Errorf("the pod of %s is not listed", missing[0]), w.remindKubelet(ctx, missing[0]))
	}
	return nil
}

// remindKubelet has the kubelet list a static pod now. After an API server that was still starting has refused that pod,
// the kubelet tries again only in a minute or more. But it at once replaces a listing that does not match the static pod.
func (w Waiter) remindKubelet(ctx context.Context, component string) error {
	return kube.Ensure(ctx, w.Client, "/api/v1/namespaces/kube-system/pods", corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: component + "-" + w.Node.Name,
			Annotations: map[string]string{corev1.MirrorPodAnnotationKey: "stale"}},
		Spec: corev1.PodSpec{NodeName: w.Node.Name, Containers: []corev1.Container{{Name: component, Image: component}}},
	})
}

// checkPodsMade fails while a controller owes pods, which a list of pods would not show.
func (w Waiter) checkPodsMade(ctx context.Context) error {
	const apps = "/apis/apps/v1/namespaces/kube-system/"
	sets, err := kube.Get[appsv1.DaemonSetList](ctx, w.Client, apps+"daemonsets")
	if err != nil {
		return err
	}
	for _, set := range sets.Items {
		if set.Status.ObservedGeneration < set.Generation || set.Status.CurrentNumberScheduled < set.Status.DesiredNumberScheduled {
			return fmt.Errorf("the DaemonSet %s lacks pods", set.Name)
		}
	}
	deployments, err := kube.Get[appsv1.DeploymentList](ctx, w.Client, apps+"deployments")
	if err != nil {
		return err
	}
	for _, deployment := range deployments.Items {
		spec, status := deployment.Spec, deployment.Status
		if !spec.Paused && (status.ObservedGeneration < deployment.Generation || status.UpdatedReplicas < *spec.Replicas) {
			return fmt.Errorf("the Deployment %s lacks pods", deployment.Name)
		}
	}
	return nil
}

func isReplaced(pod corev1.Pod) bool {
	owner := metav1.GetControllerOf(&pod)
	return owner != nil && owner.Kind != "Node"
}
