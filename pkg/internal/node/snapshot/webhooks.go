package snapshot

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"devk/pkg/internal/node/etcd"
)

// WebhookPod is a pod that serves an admission webhook, and has no files on its node.
type WebhookPod struct {
	Item etcd.Item
	// Images are named as the pod names them.
	Images []string
}

// WebhookPods lists those of one node. They need neither the snapshot's volumes nor, as a rule, any other of its pods.
func (s Settled) WebhookPods(node string) (found []WebhookPod) {
	services := s.webhookServices()
	for _, item := range s.Pods {
		pod, is := decodePod(item)
		leadsToPod := func(service corev1.Service) bool {
			selector := labels.SelectorFromValidatedSet(service.Spec.Selector)
			return service.Namespace == pod.Namespace && selector.Matches(labels.Set(pod.Labels))
		}
		hasFiles := func(volume corev1.Volume) bool {
			return volume.EmptyDir == nil && volume.Secret == nil && volume.ConfigMap == nil &&
				volume.Projected == nil && volume.DownwardAPI == nil
		}
		if !is || pod.Spec.NodeName != node || !slices.ContainsFunc(services, leadsToPod) ||
			slices.ContainsFunc(pod.Spec.Volumes, hasFiles) {
			continue
		}
		next := WebhookPod{Item: item}
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			next.Images = append(next.Images, container.Image)
		}
		found = append(found, next)
	}
	return found
}

// webhookServices lists the Services with a selector that webhooks are reached through.
func (s Settled) webhookServices() (services []corev1.Service) {
	keys := map[string]bool{}
	note := func(client admissionv1.WebhookClientConfig) {
		if client.Service != nil {
			keys[keyPrefix+"services/specs/"+client.Service.Namespace+"/"+client.Service.Name] = true
		}
	}
	for _, item := range s.Webhooks {
		var validating admissionv1.ValidatingWebhookConfiguration
		var mutating admissionv1.MutatingWebhookConfiguration
		switch envelope, _ := etcd.Unwrap(item.Value); {
		case envelope.Kind == "ValidatingWebhookConfiguration" && validating.Unmarshal(envelope.Raw) == nil:
			for _, webhook := range validating.Webhooks {
				note(webhook.ClientConfig)
			}
		case envelope.Kind == "MutatingWebhookConfiguration" && mutating.Unmarshal(envelope.Raw) == nil:
			for _, webhook := range mutating.Webhooks {
				note(webhook.ClientConfig)
			}
		}
	}
	for _, item := range s.Objects {
		if !keys[string(item.Key)] {
			continue
		}
		var service corev1.Service
		if envelope, is := unwrap(item, "Service"); is && service.Unmarshal(envelope.Raw) == nil && len(service.Spec.Selector) > 0 {
			services = append(services, service)
		}
	}
	return services
}
