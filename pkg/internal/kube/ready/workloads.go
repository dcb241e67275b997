package ready

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/sys/shell"
)

// AwaitPods waits until each of the pods is ready, has ended or is gone. It gives up early if those that are left all keep failing.
func AwaitPods(ctx context.Context, client *kube.Client, wanted map[types.UID]bool) error {
	return kube.RetryEvery(ctx, 150*time.Millisecond, func() error {
		listed, err := kube.Get[corev1.PodList](ctx, client, "/api/v1/pods")
		if err != nil {
			return err
		}
		pods := slices.DeleteFunc(listed.Items, func(pod corev1.Pod) bool {
			return !wanted[pod.UID] || kube.PodEnded(pod) || pod.DeletionTimestamp != nil
		})
		if err := checkPodsReady(pods); err != nil {
			return err
		}
		return checkKubeletsKnow(ctx, client, pods)
	})
}

// checkPodsReady fails for good if no pod is left that may yet become ready.
func checkPodsReady(pods []corev1.Pod) error {
	var unready []error
	hopeless := true
	for _, pod := range pods {
		if kube.PodServes(pod) {
			continue
		}
		cause := lastingFault(pod)
		if hopeless = hopeless && cause != ""; cause == "" {
			cause = "not ready"
		}
		unready = append(unready, fmt.Errorf("%s/%s: %s", pod.Namespace, pod.Name, cause))
	}
	const named = 10
	err := errors.Join(unready[:min(named, len(unready))]...)
	if hopeless {
		return backoff.Permanent(err)
	}
	return err
}

// lastingFault names what keeps a pod from running, if waiting is unlikely to mend that.
func lastingFault(pod corev1.Pod) string {
	// An app may well fail once or twice while the database that it needs is starting.
	const crashes = 3
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; container.RestartCount >= crashes && !container.Ready {
			return "its container " + container.Name + " keeps exiting"
		} else if waiting != nil && slices.Contains([]string{"ImagePullBackOff", "ErrImageNeverPull"}, waiting.Reason) {
			return waiting.Reason
		}
	}
	return ""
}

// checkKubeletsKnow fails while a kubelet that has just started has yet to hear of its pods, since exec and logs fail until then.
func checkKubeletsKnow(ctx context.Context, client *kube.Client, pods []corev1.Pod) error {
	asked, known := map[string]bool{}, map[types.UID]bool{}
	for _, pod := range pods {
		if node := pod.Spec.NodeName; !asked[node] {
			listed, err := kube.Get[corev1.PodList](ctx, client, kube.Nodes+"/"+node+"/proxy/pods")
			if err != nil {
				return err
			}
			for _, its := range listed.Items {
				known[its.UID] = true
			}
			asked[node] = true
		}
		if !known[pod.UID] {
			return fmt.Errorf("the kubelet of %s does not know the pod %s/%s", pod.Spec.NodeName, pod.Namespace, pod.Name)
		}
	}
	return nil
}

//go:embed proxy.sh
var proxyScript string

// AwaitProxy waits until the node's kube-proxy has turned the Services' endpoints into rules.
func (w Waiter) AwaitProxy(ctx context.Context) error {
	return kube.Retry(ctx, func() error {
		// These are the slices that kube-proxy watches.
		const proxied = "?labelSelector=!service.kubernetes.io/headless,!service.kubernetes.io/service-proxy-name"
		listed, err := kube.Get[discoveryv1.EndpointSliceList](ctx, w.Client, "/apis/discovery.k8s.io/v1/endpointslices"+proxied)
		if err != nil {
			return err
		}
		_, err = shell.Output(ctx, w.Runner, shell.Vars("targets", strings.Join(localTargets(listed.Items, w.Node.Name), " "))+proxyScript)
		return err
	})
}

// localTargets lists the endpoints that a node's kube-proxy has rules for under any traffic policy, as ADDRESS:PORT.
// Those are the ready IPv4 endpoints on that very node, of the slices that Kubernetes keeps for a Service with a selector.
func localTargets(endpoints []discoveryv1.EndpointSlice, node string) (targets []string) {
	for _, slice := range endpoints {
		if slice.AddressType != discoveryv1.AddressTypeIPv4 ||
			slice.Labels[discoveryv1.LabelManagedBy] != "endpointslice-controller.k8s.io" {
			continue
		}
		for _, endpoint := range slice.Endpoints {
			if ptr.Deref(endpoint.NodeName, "") != node || !ptr.Deref(endpoint.Conditions.Ready, false) || endpoint.Hints != nil {
				continue
			}
			for _, port := range slice.Ports {
				if port.Port != nil && len(endpoint.Addresses) > 0 {
					targets = append(targets, fmt.Sprintf("%s:%d", endpoint.Addresses[0], *port.Port))
				}
			}
		}
	}
	return targets
}

// AwaitAPIService waits until the API server answers the node at the address of the Service kubernetes.
func (w Waiter) AwaitAPIService(ctx context.Context) error {
	address := netip.AddrPortFrom(w.Kubernetes.ServiceCIDR.Addr().Next(), 443)
	return kube.RetryEvery(ctx, 300*time.Millisecond, func() error {
		return shell.Pipe(ctx, w.Runner, nil, nil,
			"curl", "--silent", "--insecure", "--noproxy", "*", "--connect-timeout", "0.5", "https://"+address.String()+"/livez")
	})
}
