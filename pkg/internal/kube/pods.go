package kube

import corev1 "k8s.io/api/core/v1"

// PodEnded reports whether the pod has succeeded or failed, and so will never run again.
func PodEnded(pod corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// PodServes reports whether the pod is ready, and is not being deleted. Services and controllers count only such pods.
func PodServes(pod corev1.Pod) bool {
	return PodSettled(pod) && !PodEnded(pod) && pod.DeletionTimestamp == nil
}
