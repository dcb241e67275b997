//go:build integration

package integration

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"testing"

	"k8s.io/client-go/rest"

	"devk/pkg/cluster"
)

func TestGoAPI(t *testing.T) {
	u := newUser(t)
	flags := map[string][]string{"driver": {"docker"}, "kubernetes-version": {cmp.Or(os.Getenv("DEVK_KUBERNETES_VERSION"), "stable")}}
	c, err := cluster.New("e2e", cluster.Options{Home: u.home, Kubeconfig: u.kubeconfig, Flags: flags})
	if err != nil {
		t.Fatal(err)
	}
	config, err := c.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}

	client, err := rest.HTTPClientFor(config)
	if err != nil {
		t.Fatal(err)
	}
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, config.Host+"/apis/storage.k8s.io/v1/storageclasses/standard", nil)
	response, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	wantEqual(t, "the status of the default StorageClass", response.StatusCode, http.StatusOK)

	u.buildToolbox("docker")
	if err := c.LoadImage(t.Context(), toolbox); err != nil {
		t.Fatal(err)
	}
	wantIn(t, u.devk("image", "ls", "-p", "e2e"), toolbox)
	for _, step := range []struct {
		do   func(context.Context) error
		then string
	}{{c.Stop, "GUEST_NOT_RUNNING"}, {c.Delete, "GUEST_NOT_FOUND"}} {
		if err := step.do(t.Context()); err != nil {
			t.Fatal(err)
		}
		_, err := c.RESTConfig(t.Context())
		wantEqual(t, "the reason", cluster.Reason(err), step.then)
	}
}
