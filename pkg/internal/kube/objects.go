package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/cenkalti/backoff/v4"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Object is one document of a manifest.
type Object struct {
	APIVersion, Kind, Namespace, Name string
	JSON                              []byte
}

// Locator finds the paths of objects, and remembers what the server says of each group.
type Locator struct {
	client *Client
	groups map[string][]metav1.APIResource
}

// Locator begins a series of look-ups.
func (c *Client) Locator() Locator { return Locator{c, map[string][]metav1.APIResource{}} }

// Find returns the path at which the object lives. It is empty for a kind that the cluster does not have.
func (l Locator) Find(ctx context.Context, object Object) (string, error) {
	group := "/apis/" + object.APIVersion
	if object.APIVersion == "v1" {
		group = "/api/v1"
	}
	if found := l.known(group, object); found != "" {
		return found, nil
	}
	list, err := Get[metav1.APIResourceList](ctx, l.client, group)
	l.groups[group] = list.APIResources
	return l.known(group, object), ignoreNotFound(err)
}

func (l Locator) known(group string, object Object) string {
	for _, resource := range l.groups[group] {
		if resource.Kind != object.Kind || strings.Contains(resource.Name, "/") {
			continue
		}
		if resource.Namespaced {
			group += "/namespaces/" + url.PathEscape(cmp.Or(object.Namespace, "default"))
		}
		return group + "/" + resource.Name + "/" + url.PathEscape(object.Name)
	}
	return ""
}

// Apply creates or updates the object at a path, on the server's side. It waits for a server that is overloaded.
func (c *Client) Apply(ctx context.Context, path string, object []byte) error {
	return Retry(ctx, func() error {
		err := c.Patch(ctx, path+"?fieldManager=devk&force=true&fieldValidation=Strict", types.ApplyYAMLPatchType, object)
		if overloaded(err) {
			return err
		}
		return backoff.Permanent(err)
	})
}

// overloaded tells a server that is short of CPU from one that refuses. etcd's timeouts have no reason of their own.
func overloaded(err error) bool {
	return apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) || apierrors.IsTooManyRequests(err) ||
		apierrors.IsInternalError(err) && strings.Contains(err.Error(), "etcdserver: ")
}

// Unanswered reports whether the API server failed a request because a webhook or an extension of its own did not answer.
func Unanswered(err error) bool {
	return apierrors.IsServiceUnavailable(err) ||
		err != nil && (strings.Contains(err.Error(), "failed calling webhook") || strings.Contains(err.Error(), "conversion webhook for"))
}

// Patch changes the object at a path.
func (c *Client) Patch(ctx context.Context, path string, kind types.PatchType, patch []byte) error {
	if err := c.Request(http.MethodPatch, path).SetHeader("Content-Type", string(kind)).Body(patch).Do(ctx).Error(); err != nil {
		return fmt.Errorf("%s: %w", strings.Split(path, "?")[0], err)
	}
	return nil
}

// Delete removes the object at a path, if there is one, and waits until it is gone.
func (c *Client) Delete(ctx context.Context, path string) error {
	err := c.Request(http.MethodDelete, path).Param("propagationPolicy", "Background").Do(ctx).Error()
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting %s: %w", path, err)
	}
	return Retry(ctx, func() error {
		if err := c.Check(ctx, path); !apierrors.IsNotFound(err) {
			return cmp.Or(err, fmt.Errorf("%s is still being deleted", path))
		}
		return nil
	})
}

// workload has the fields by which Deployments, StatefulSets and DaemonSets show their progress.
type workload struct {
	Metadata struct{ Generation int64 }
	Spec     struct{ Replicas int }
	Status   struct {
		ObservedGeneration                                          int64
		Replicas, UpdatedReplicas, ReadyReplicas                    int
		DesiredNumberScheduled, UpdatedNumberScheduled, NumberReady int
		CurrentNumberScheduled                                      int
	}
}

func (w workload) rolledOut() bool {
	s, pods := w.Status, w.Spec.Replicas
	return s.ObservedGeneration >= w.Metadata.Generation && s.Replicas == pods && s.UpdatedReplicas == pods && s.ReadyReplicas == pods &&
		s.UpdatedNumberScheduled == s.DesiredNumberScheduled && s.NumberReady == s.DesiredNumberScheduled
}

// Progress is how far the pods of a workload have come.
type Progress int

// The stages of Progress, in order.
const (
	NoPods Progress = iota
	PodsExist
	PodsReady
)

// ProgressOf looks once at the pod or the workload at a path.
func (c *Client) ProgressOf(ctx context.Context, path string) (Progress, error) {
	if IdentityOf(path).Resource == "pods" {
		pod, err := Get[corev1.Pod](ctx, c, path)
		if PodSettled(pod) {
			return PodsReady, err
		}
		return PodsExist, err
	}
	switch found, err := Get[workload](ctx, c, path); {
	case err != nil:
		return NoPods, err
	case found.rolledOut():
		return PodsReady, nil
	case found.Status.Replicas+found.Status.CurrentNumberScheduled > 0:
		return PodsExist, nil
	default:
		return NoPods, nil
	}
}

// AwaitRollout waits until all pods of the workload at a path are new and ready. Other objects take no time.
func (c *Client) AwaitRollout(ctx context.Context, object string) error {
	if !strings.HasPrefix(object, "/apis/apps/") {
		return nil
	}
	if _, err := Await(ctx, c, path.Dir(object), path.Base(object), workload.rolledOut); err != nil {
		return fmt.Errorf("the pods of %s are not ready: %w", strings.TrimPrefix(object, "/apis/apps/v1/namespaces/"), err)
	}
	return nil
}

// Follow calls changed now and whenever a collection changes, until that fails or the server is gone.
func (c *Client) Follow(ctx context.Context, collection, fieldSelector string, changed func() error) error {
	for {
		stream, err := c.Request(http.MethodGet, collection).Param("watch", "true").Param("fieldSelector", fieldSelector).Stream(ctx)
		if err != nil {
			return fmt.Errorf("watching %s: %w", collection, err)
		}
		events := json.NewDecoder(stream)
		err = changed()
		for err == nil && events.Decode(new(struct{})) == nil {
			err = changed()
		}
		_ = stream.Close()
		if err != nil {
			return err
		}
	}
}
