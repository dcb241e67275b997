// Package api is the node agent's way to the API server: typed clients, watches, work queues and events.
// It does without client-go's clientset, which would double the size of the agent.
package api

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"devk/pkg/internal/nodeagent/spec"
)

// Client has one connection to the API server, which all jobs share.
type Client struct {
	Log *slog.Logger

	// dialing is full while the client is held.
	dialing chan struct{}
	scheme  *runtime.Scheme
	groups  map[schema.GroupVersion]*rest.RESTClient
}

// Named returns a client with the same connection, whose log names a job.
func (c *Client) Named(job string) *Client {
	named := *c
	named.Log = c.Log.With("job", job)
	return &named
}

// Healthy fails unless the API server says that it is.
func (c *Client) Healthy(ctx context.Context) error {
	return c.groups[corev1.SchemeGroupVersion].Get().AbsPath("/healthz").MaxRetries(0).Do(ctx).Error()
}

// Hold keeps the client from connecting until release is called. A server that sleeps would collect its tries for hours.
func (c *Client) Hold() (release func()) {
	c.dialing <- struct{}{}
	return func() { <-c.dialing }
}

func (c *Client) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	select {
	case c.dialing <- struct{}{}:
		<-c.dialing
		return new(net.Dialer).DialContext(ctx, network, address)
	case <-ctx.Done():
		return nil, errors.New("the cluster is asleep")
	}
}

// New makes a client. It does not connect yet, so the API server may be down.
func New(access spec.API, log *slog.Logger) (*Client, error) {
	client := &Client{
		Log: log, dialing: make(chan struct{}, 1), scheme: runtime.NewScheme(), groups: map[schema.GroupVersion]*rest.RESTClient{},
	}
	known := runtime.NewSchemeBuilder(
		batchv1.AddToScheme, corev1.AddToScheme, discoveryv1.AddToScheme, networkingv1.AddToScheme, rbacv1.AddToScheme)
	config := &rest.Config{
		Host:            "https://" + access.Address,
		UserAgent:       "devk-agent",
		TLSClientConfig: rest.TLSClientConfig{CAData: []byte(access.CA), CertData: []byte(access.Cert), KeyData: []byte(access.Key)},
		// An engine may have put a proxy in the node's environment.
		Proxy: func(*http.Request) (*url.URL, error) { return nil, nil },
		// The API server's own priority and fairness limits the agent.
		QPS:  -1,
		Dial: client.dial,
	}
	connection, err := rest.HTTPClientFor(config)
	if err := errors.Join(err, known.AddToScheme(client.scheme)); err != nil {
		return nil, fmt.Errorf("making a client of the API server: %w", err)
	}
	config.NegotiatedSerializer = serializer.NewCodecFactory(client.scheme).WithoutConversion()
	for _, version := range client.scheme.PrioritizedVersionsAllGroups() {
		config.GroupVersion, config.APIPath = &version, "/apis"
		if version.Group == "" {
			config.APIPath = "/api"
		}
		if client.groups[version], err = rest.RESTClientForConfigAndClient(config, connection); err != nil {
			return nil, fmt.Errorf("making a client of %s: %w", version, err)
		}
	}
	return client, nil
}
