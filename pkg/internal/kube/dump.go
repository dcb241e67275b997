package kube

import (
	"context"
	"encoding/base64"
	"errors"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// SecretHider replaces the values of the cluster's Secrets, as they are and in base64. If it fails, it replaces nothing.
func (c *Client) SecretHider(ctx context.Context) (*strings.Replacer, error) {
	// A short value or a name would be found all over, and hiding it would leave the logs unreadable.
	const shortest = 6
	public := regexp.MustCompile(`(?i)^(user(name)?|host|port|database|dbname|namespace|type|auth-extra-groups|expiration|description)$`)
	secrets, err := Get[corev1.SecretList](ctx, c, "/api/v1/secrets")
	var values []string
	for _, secret := range secrets.Items {
		for key, value := range secret.Data {
			if text := strings.TrimSpace(string(value)); len(text) >= shortest && !public.MatchString(key) {
				values = append(values, text, base64.StdEncoding.EncodeToString(value))
			}
		}
	}
	// Of two that begin alike, the longer must be tried first.
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, value := range values {
		pairs = append(pairs, value, "xxxxx")
	}
	return strings.NewReplacer(pairs...), err
}

// Dump hands each kind of object that the cluster has to take, as YAML. It leaves out Secrets, and the kinds that every cluster has alike.
func (c *Client) Dump(ctx context.Context, take func(resource string, objects []byte, err error) error) error {
	groups, err := Get[metav1.APIGroupList](ctx, c, "/apis")
	if err != nil {
		return take("groups", nil, err)
	}
	roots := map[string]string{"": "/api/v1"}
	for _, group := range groups.Groups {
		if !slices.Contains([]string{"events.k8s.io", "flowcontrol.apiserver.k8s.io", "apiextensions.k8s.io"}, group.Name) {
			roots["."+group.Name] = "/apis/" + group.PreferredVersion.GroupVersion
		}
	}
	for suffix, root := range roots {
		resources, unlisted := Get[metav1.APIResourceList](ctx, c, root)
		if unlisted != nil {
			err = errors.Join(err, take("group"+suffix, nil, unlisted))
		}
		for _, resource := range resources.APIResources {
			if resource.Kind == "Secret" || strings.Contains(resource.Name, "/") || !slices.Contains(resource.Verbs, "list") {
				continue
			}
			if objects, failure := c.listAsYAML(ctx, root+"/"+resource.Name); objects != nil || failure != nil {
				err = errors.Join(err, take(resource.Name+suffix, objects, failure))
			}
		}
	}
	return err
}

// listAsYAML is nil for an empty collection.
func (c *Client) listAsYAML(ctx context.Context, collection string) ([]byte, error) {
	list, err := Get[struct{ Items []map[string]any }](ctx, c, collection)
	if err != nil || len(list.Items) == 0 {
		return nil, err
	}
	for _, object := range list.Items {
		unstructured.RemoveNestedField(object, "metadata", "managedFields")
		unstructured.RemoveNestedField(object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	}
	return yaml.Marshal(list.Items)
}
