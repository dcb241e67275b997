package ready

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestEndpointsMustBeThePodsAsTheyAreNow(t *testing.T) {
	web := map[string]string{"app": "web"}
	services := []corev1.Service{{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: corev1.ServiceSpec{Selector: web}},
		{ObjectMeta: metav1.ObjectMeta{Name: "by-hand"}}}
	pod := []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{UID: "pod", Labels: web},
		Status: corev1.PodStatus{PodIPs: []corev1.PodIP{{IP: "10.0.0.9"}}}}}
	at := func(address string, serving bool) []discoveryv1.EndpointSlice {
		return []discoveryv1.EndpointSlice{{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{discoveryv1.LabelServiceName: "web"}},
			Endpoints: []discoveryv1.Endpoint{
				{Addresses: []string{address}, TargetRef: &corev1.ObjectReference{UID: "pod"},
					Conditions: discoveryv1.EndpointConditions{Serving: &serving}},
			},
		}}
	}
	for name, c := range map[string]struct {
		slices  []discoveryv1.EndpointSlice
		serving []corev1.Pod
		agree   bool
	}{
		"the pod's address":               {at("10.0.0.9", true), pod, true},
		"a pod that is not ready":         {at("10.0.0.9", false), nil, true},
		"the pod's address in a snapshot": {at("10.0.0.2", true), pod, false},
		"a pod that no longer runs":       {at("10.0.0.9", true), nil, false},
		"a pod that is not yet listed":    {nil, pod, false},
	} {
		if err := checkEndpoints(services, c.slices, c.serving); (err == nil) != c.agree {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
