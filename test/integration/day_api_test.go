//go:build integration

package integration

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"devk/pkg/cluster"
	"devk/pkg/config"
)

func TestGoAPI(t *testing.T) {
	u := newUser(t)
	file := writeFile(t, filepath.Join(t.TempDir(), "devk.yaml"), "driver: podman\ndnsDomain: file.test\n")
	c, err := cluster.New("e2e", cluster.Options{
		Home: u.home, Kubeconfig: u.kubeconfig, File: file, Flags: map[string][]string{"driver": {"docker"}},
		Config: config.Cluster{
			KubernetesVersion: new(cmp.Or(os.Getenv("DEVK_KUBERNETES_VERSION"), "stable")),
			Nodes:             []config.NodeSpec{{Name: "main", ControlPlane: true, Etcd: true, Worker: true, Labels: map[string]string{"tier": "web"}}},
			Ports:             []config.Port{{HostPort: 18082, NodePort: 30080}},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	admin, err := c.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}

	client, err := rest.HTTPClientFor(admin)
	if err != nil {
		t.Fatal(err)
	}
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, admin.Host+"/apis/storage.k8s.io/v1/storageclasses/standard", nil)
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
	u.with("DEVK_PROFILE=e2e").checkTestsNeeds(c)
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

func (u user) checkTestsNeeds(c *cluster.Cluster) {
	t, ctx := u.t, u.t.Context()
	nodes := must(c.Nodes())(t)
	wantEqual(t, "nodes", fmt.Sprint(len(nodes), nodes[0].Name, nodes[0].IP), "1main"+u.devk("ip"))
	own := writeFile(t, filepath.Join(t.TempDir(), "kubeconfig"), string(must(c.Kubeconfig(ctx))(t)))
	wantEqual(t, "by label", u.kubectl("get", "nodes", "--kubeconfig", own, "-l=tier=web", "-o=name"), "node/main")
	wantIn(t, u.kubectl("get", "configmap/coredns", "-n=kube-system", "-o=yaml"), "file.test")

	u.devk("image", "rm", toolbox)
	must(0, c.LoadArchive(ctx, os.Getenv("TOOLBOX_ARCHIVE")))(t)
	u.deployWeb()
	u.eventually(webPage, u.curl("http://127.0.0.1:18082")...)
	must(0, c.SaveSnapshot(ctx, "web"))(t)
	must(0, c.Reset(ctx))(t)
	wantEqual(t, "after a reset", u.kubectl("get", "deployments", "-o=name"), "")
	must(0, c.RestoreSnapshot(ctx, must(c.Snapshots())(t)[0]))(t)
	wantEqual(t, "after a restore", u.kubectl("get", "deployments", "-o=name"), "deployment.apps/web")
	must(0, c.DeleteSnapshot(ctx, "web"))(t)

	folder := filepath.Dir(writeFile(t, filepath.Join(t.TempDir(), "note.yaml"), "{apiVersion: v1, kind: ConfigMap, metadata: {name: note}}"))
	must(0, c.EnableAddon(ctx, folder))(t)
	u.kubectl("get", "configmap/note")
	must(0, c.DisableAddon(ctx, folder))(t)
	var logs strings.Builder
	must(0, c.WriteLogs(ctx, &logs, 5))(t)
	wantIn(t, logs.String(), "==> the node main <==", "==> kubelet <==")
}
