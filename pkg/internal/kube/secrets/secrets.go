// Package secrets teaches a filter the secret values that a cluster holds: those of its Secrets, and the credentials
// that were put in its ConfigMaps and pods.
package secrets

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"devk/pkg/driver"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/node/etcd"
	"devk/pkg/internal/report/redact"
)

// LearnFromAPI reads the objects that exist now.
func LearnFromAPI(ctx context.Context, client *kube.Client, filter *redact.Filter) error {
	secrets, err := kube.Get[corev1.SecretList](ctx, client, "/api/v1/secrets")
	if err != nil {
		return fmt.Errorf("listing the Secrets: %w", err)
	}
	for _, secret := range secrets.Items {
		learnSecret(filter, secret)
	}
	configMaps, err := kube.Get[corev1.ConfigMapList](ctx, client, "/api/v1/configmaps")
	if err != nil {
		return fmt.Errorf("listing the ConfigMaps: %w", err)
	}
	for _, configMap := range configMaps.Items {
		learnConfigMap(filter, configMap)
	}
	pods, err := kube.Get[corev1.PodList](ctx, client, "/api/v1/pods")
	if err != nil {
		return fmt.Errorf("listing the pods: %w", err)
	}
	for _, pod := range pods.Items {
		learnPod(filter, pod)
	}
	return nil
}

// LearnFromEtcd reads the files of one member of etcd, which also have objects that were changed or deleted.
// It reports whether the files hold any objects.
func LearnFromEtcd(ctx context.Context, runner driver.Runner, filter *redact.Filter) (found bool, err error) {
	// An object that does not decode is what is left of an old version, in a page that etcd has used again.
	err = etcd.History(ctx, runner, func(kind string, protobuf []byte) {
		found = true
		switch kind {
		case "Secret":
			var secret corev1.Secret
			if secret.Unmarshal(protobuf) == nil {
				learnSecret(filter, secret)
			}
		case "ConfigMap":
			var configMap corev1.ConfigMap
			if configMap.Unmarshal(protobuf) == nil {
				learnConfigMap(filter, configMap)
			}
		case "Pod":
			var pod corev1.Pod
			if pod.Unmarshal(protobuf) == nil {
				learnPod(filter, pod)
			}
		}
	})
	return found, err
}

func learnSecret(filter *redact.Filter, secret corev1.Secret) {
	for key, value := range secret.Data {
		// A Helm release holds whole manifests, and a bootstrap token the names of groups. To hide every line of
		// those would hide most of the cluster, so only the credentials in them are learnt.
		isRecord := secret.Type == "helm.sh/release.v1" && key == "release" ||
			secret.Type == corev1.SecretTypeBootstrapToken && key != "token-secret"
		if isRecord {
			filter.LearnSetting("", string(value))
		} else {
			filter.LearnSecret(key, string(value))
		}
	}
}

func learnConfigMap(filter *redact.Filter, configMap corev1.ConfigMap) {
	for key, value := range configMap.Data {
		filter.LearnSetting(key, value)
	}
	for key, value := range configMap.BinaryData {
		filter.LearnSetting(key, string(value))
	}
}

func learnPod(filter *redact.Filter, pod corev1.Pod) {
	containers := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	for _, container := range pod.Spec.EphemeralContainers {
		containers = append(containers, corev1.Container(container.EphemeralContainerCommon))
	}
	for _, container := range containers {
		for _, variable := range container.Env {
			filter.LearnSetting(variable.Name, variable.Value)
		}
		filter.LearnCommand(slices.Concat(container.Command, container.Args))
	}
}
