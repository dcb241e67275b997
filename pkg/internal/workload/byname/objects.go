package byname

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"devk/pkg/internal/kube"
)

const (
	servicesPath  = "/api/v1/services"
	ingressesPath = "/apis/networking.k8s.io/v1/ingresses"
	gatewayGroup  = "gateway.networking.k8s.io"
	gatewayPath   = "/apis/" + gatewayGroup + "/v1/"
)

// objects are all that give a cluster's apps their names.
type objects struct {
	services  []corev1.Service
	ingresses []networkingv1.Ingress
	gateways  []gateway
	routes    []gatewayRoute
}

// Read returns the routes that a cluster has now.
func (c Cluster) Read(ctx context.Context, client *kube.Client) (Routes, error) {
	var found objects
	var http, grpc []gatewayRoute
	var group errgroup.Group
	group.Go(func() error { return list(ctx, client, servicesPath, &found.services) })
	group.Go(func() error { return list(ctx, client, ingressesPath, &found.ingresses) })
	group.Go(func() error { return listCustom(ctx, client, "gateways", &found.gateways) })
	group.Go(func() error { return listCustom(ctx, client, "httproutes", &http) })
	group.Go(func() error { return listCustom(ctx, client, "grpcroutes", &grpc) })
	err := group.Wait()
	found.routes = slices.Concat(http, grpc)
	return c.routes(found), err
}

func list[T any](ctx context.Context, client *kube.Client, path string, into *[]T) error {
	found, err := kube.Get[struct{ Items []T }](ctx, client, path)
	*into = found.Items
	return err
}

// listCustom finds nothing in a cluster that has no Gateway API.
func listCustom[T any](ctx context.Context, client *kube.Client, resource string, into *[]T) error {
	if err := list(ctx, client, gatewayPath+resource, into); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// watch calls changed whenever the objects may have changed, until ctx ends. It outlasts a time in which the API server is down.
func watch(ctx context.Context, client *kube.Client, changed func()) {
	var watchers sync.WaitGroup
	follow := func(path, definition string) {
		for ctx.Err() == nil {
			if definition != "" {
				_, _ = kube.Await[struct{}](ctx, client, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition, nil)
			}
			_ = client.Follow(ctx, path, "", func() error { changed(); return nil })
			// A definition that is deleted takes its objects with it.
			changed()
			select {
			case <-ctx.Done():
			case <-time.After(retryPause):
			}
		}
	}
	for _, path := range []string{servicesPath, ingressesPath} {
		watchers.Go(func() { follow(path, "") })
	}
	for _, resource := range []string{"gateways", "httproutes", "grpcroutes"} {
		watchers.Go(func() { follow(gatewayPath+resource, resource+"."+gatewayGroup) })
	}
	watchers.Wait()
}
