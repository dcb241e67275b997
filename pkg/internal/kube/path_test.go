package kube

import "testing"

func TestIdentityOf(t *testing.T) {
	for path, want := range map[string]string{
		"/api/v1/namespaces/shop":                                      "namespaces shop",
		"/api/v1/namespaces/shop/persistentvolumeclaims/data":          "persistentvolumeclaims shop/data",
		"/apis/autoscaling/v1/namespaces/a/horizontalpodautoscalers/b": "horizontalpodautoscalers.autoscaling a/b",
		"/apis/autoscaling/v2/namespaces/a/horizontalpodautoscalers/b": "horizontalpodautoscalers.autoscaling a/b",
		"/apis/rbac.authorization.k8s.io/v1/clusterroles/my%20role":    "clusterroles.rbac.authorization.k8s.io my role",
	} {
		if got := IdentityOf(path).String(); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}
