package kube

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"devk/pkg/internal/sys/parallel"
)

// Collection has all objects of one resource, or the reason why they could not be listed.
type Collection struct {
	// Resource is the name that kubectl takes, such as deployments.apps.
	Resource string
	Objects  []map[string]any
	Failure  error
}

// Dump lists each kind of object that the cluster has. It leaves out Secrets, and the kinds that every cluster has alike.
func (c *Client) Dump(ctx context.Context) ([]Collection, error) {
	groups, err := Get[metav1.APIGroupList](ctx, c, "/apis")
	if err != nil {
		return nil, err
	}
	served := []apiGroup{{root: "/api/v1"}}
	for _, group := range groups.Groups {
		if !slices.Contains([]string{"events.k8s.io", "flowcontrol.apiserver.k8s.io", "apiextensions.k8s.io"}, group.Name) {
			served = append(served, apiGroup{suffix: "." + group.Name, root: "/apis/" + group.PreferredVersion.GroupVersion})
		}
	}
	ofGroups := make([][]Collection, len(served))
	_ = parallel.All(served, func(i int, group apiGroup) error {
		ofGroups[i] = c.dumpGroup(ctx, group)
		return nil
	})
	return slices.Concat(ofGroups...), nil
}

// apiGroup has the ending of its resources' names, and the path below which they are served.
type apiGroup struct{ suffix, root string }

func (c *Client) dumpGroup(ctx context.Context, group apiGroup) (collections []Collection) {
	resources, err := Get[metav1.APIResourceList](ctx, c, group.root)
	if err != nil {
		return []Collection{{Resource: "group" + group.suffix, Failure: err}}
	}
	for _, resource := range resources.APIResources {
		if resource.Kind == "Secret" || strings.Contains(resource.Name, "/") || !slices.Contains(resource.Verbs, "list") {
			continue
		}
		if objects, err := c.listForReading(ctx, group.root+"/"+resource.Name); len(objects) > 0 || err != nil {
			collections = append(collections, Collection{resource.Name + group.suffix, objects, err})
		}
	}
	return collections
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
