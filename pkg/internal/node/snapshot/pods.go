package snapshot

import (
	"regexp"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/node/etcd"
)

// The numbers of fields in Kubernetes' protobuf definitions of Pod and PodStatus, which never change.
const (
	podStatus           protowire.Number = 3
	statusPhase         protowire.Number = 1
	statusConditions    protowire.Number = 2
	statusPodIP         protowire.Number = 6
	statusContainers    protowire.Number = 8
	statusInitializers  protowire.Number = 10
	statusPodIPs        protowire.Number = 12
	statusDebugSessions protowire.Number = 13
)

// Halted returns the items to restore, in which each pod that the halt has ended is as one that has just been scheduled.
// With its saved status, such a pod would pass for ready while it does not run, and the kubelet would take it for crashed.
func Halted(items, now []etcd.Item, halt Step) []etcd.Item {
	spared, stillRuns := regexp.MustCompile("^("+halt.spared()+")-"), map[types.UID]bool{}
	for _, item := range now {
		if pod, is := decodePod(item); is && pod.Namespace == "kube-system" && spared.MatchString(pod.Name) {
			stillRuns[pod.UID] = true
		}
	}
	items = slices.Clone(items)
	for i, item := range items {
		if pod, is := decodePod(item); is && !stillRuns[pod.UID] && !kube.PodEnded(pod) {
			items[i].Value = unstarted(item)
		}
	}
	return items
}

// unstarted returns a stored pod without what the kubelet has reported of its containers and its network.
func unstarted(pod etcd.Item) []byte {
	envelope, _ := unwrap(pod, "Pod")
	envelope.Raw = editFields(envelope.Raw, func(field protowire.Number, content []byte) []byte {
		if field == podStatus {
			return editFields(content, unstartedStatus)
		}
		return content
	})
	value, err := etcd.Wrap(envelope)
	if err != nil {
		return pod.Value
	}
	return value
}

func unstartedStatus(field protowire.Number, content []byte) []byte {
	switch field {
	case statusPhase:
		return []byte(corev1.PodPending)
	case statusPodIP, statusPodIPs, statusContainers, statusInitializers, statusDebugSessions:
		return nil
	case statusConditions:
		var condition corev1.PodCondition
		ofKubelet := []corev1.PodConditionType{corev1.PodReady, corev1.ContainersReady, corev1.PodInitialized,
			corev1.PodReadyToStartContainers}
		if condition.Unmarshal(content) == nil && slices.Contains(ofKubelet, condition.Type) {
			return nil
		}
	}
	return content
}

// ReadyPods returns the UIDs of the pods that were ready when the items were read, but for static pods.
func ReadyPods(items []etcd.Item) map[types.UID]bool {
	ready := map[types.UID]bool{}
	for _, item := range items {
		if pod, is := decodePod(item); is && kube.PodServes(pod) && pod.Annotations[corev1.MirrorPodAnnotationKey] == "" {
			ready[pod.UID] = true
		}
	}
	return ready
}
