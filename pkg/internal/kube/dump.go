package kube

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Collection has all objects of one resource, or the reason why they could not be listed.
type Collection struct {
	// Resource is the name that kubectl takes, such as deployments.apps.
	Resource string
	Objects  []map[string]any
	Failure  error
}

// Dump lists each kind of object that the cluster has. It leaves out Secrets, and the kinds that every cluster has alike.
func (c *Client) Dump(ctx context.Context) (collections []Collection, err error) {
	groups, err := Get[metav1.APIGroupList](ctx, c, "/apis")
	if err != nil {
		return nil, err
	}
	roots := map[string]string{"": "/api/v1"}
	for _, group := range groups.Groups {
		if !slices.Contains([]string{"events.k8s.io", "flowcontrol.apiserver.k8s.io", "apiextensions.k8s.io"}, group.Name) {
			roots["."+group.Name] = "/apis/" + group.PreferredVersion.GroupVersion
		}
	}
	for suffix, root := range roots {
		resources, err := Get[metav1.APIResourceList](ctx, c, root)
		if err != nil {
			collections = append(collections, Collection{Resource: "group" + suffix, Failure: err})
		}
		for _, resource := range resources.APIResources {
			if resource.Kind == "Secret" || strings.Contains(resource.Name, "/") || !slices.Contains(resource.Verbs, "list") {
				continue
			}
			if objects, err := c.listForReading(ctx, root+"/"+resource.Name); len(objects) > 0 || err != nil {
				collections = append(collections, Collection{resource.Name + suffix, objects, err})
			}
		}
	}
	return collections, nil
}

// listForReading drops the fields that only repeat the rest of an object.
func (c *Client) listForReading(ctx context.Context, collection string) ([]map[string]any, error) {
	list, err := Get[struct{ Items []map[string]any }](ctx, c, collection)
	for _, object := range list.Items {
		unstructured.RemoveNestedField(object, "metadata", "managedFields")
		unstructured.RemoveNestedField(object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	}
	return list.Items, err
}
