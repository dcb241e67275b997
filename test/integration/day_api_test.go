//go:build integration

package integration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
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
			Nodes: []config.NodeSpec{{
				Name: "main", ControlPlane: true, Etcd: true, Worker: true, Labels: map[string]string{"tier": "web"},
			}},
			Ports: []config.Port{{HostPort: 18082, NodePort: 30080}},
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
	u.with("DEVK_PROFILE=e2e").checkDailyWork(c)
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

	folder := filepath.Dir(writeFile(t, filepath.Join(t.TempDir(), "note.yaml"),
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: note}}"))
	must(0, c.EnableAddon(ctx, folder))(t)
	u.kubectl("get", "configmap/note")
	must(0, c.DisableAddon(ctx, folder))(t)
	var logs strings.Builder
	must(0, c.WriteLogs(ctx, &logs, 5))(t)
	wantIn(t, logs.String(), "==> the node main <==", "==> kubelet <==")
}

// checkDailyWork needs the app of deployWeb to be running.
func (u user) checkDailyWork(c *cluster.Cluster) {
	t, ctx := u.t, u.t.Context()
	wantEqual(t, "the Services", fmt.Sprint(must(c.Services().List(ctx, "default"))(t)),
		"[{default kubernetes []} {default web [{ 80 "+u.devk("ip")+":30080 }]}]")
	u.kubectl("expose", "deployment/web", "--name=inside", "--port=8080")
	inside, done, err := c.Services().Open(ctx, "", "inside")
	must(0, err)(t)
	forwarded := u.curl("http://" + inside.Endpoints[0].Address.String())
	u.eventually(webPage, forwarded...)
	done()
	wantIn(t, u.try(forwarded...).stderr, "Failed to connect to 127.0.0.1")

	u.kubectl("expose", "deployment/web", "--name=balanced", "--type=LoadBalancer", "--port=18083", "--target-port=8080")
	tunnelling, endTunnel := context.WithCancel(ctx)
	var tunnel sync.WaitGroup
	tunnel.Go(func() { _ = c.Services().Tunnel(tunnelling, netip.MustParseAddr("127.0.0.1")) })
	u.eventually(webPage, u.curl("http://127.0.0.1:18083")...)
	endTunnel()
	tunnel.Wait()

	folder := filepath.Dir(writeFile(t, filepath.Join(t.TempDir(), "Dockerfile"),
		"FROM "+toolbox+"\nARG word\nENV word=$word\nCMD echo $word\n"))
	must(0, c.Images().Build(ctx, cluster.Build{Tag: "built:1", Context: folder, Args: map[string]string{"word": "built"}}))(t)
	must(0, errors.Join(c.Images().Tag(ctx, "built:1", "tagged:1"), c.Images().Remove(ctx, "built:1")))(t)
	names := strings.Join(must(c.Images().List(ctx))(t), " ")
	wantNotIn(t, names, "built:1")
	wantEqual(t, "the image that was built", u.echo("tagged:1"), "built")
	var archive strings.Builder
	must(0, c.Images().Save(ctx, "tagged:1", &archive))(t)
	wantIn(t, names+archive.String(), "docker.io/library/tagged:1", "index.json")

	unmount := must(c.Mount(ctx, "", config.Mount{Host: folder, Node: "/shared"}))(t)
	wantEqual(t, "the mounted folder", u.devk("ssh", "ls /shared"), "Dockerfile")
	unmount()
	wantEqual(t, "the folder after that", u.devk("ssh", "ls /shared"), "")

	must(0, c.Pause(ctx))(t)
	wantEqual(t, "the status", fmt.Sprint(must(c.Status(ctx))(t)), "[{main Running Stopped Paused}]")
	must(0, c.Unpause(ctx))(t)

	_, err = c.Images().Registry(ctx)
	wantIn(t, fmt.Sprint(err), "has no registry")
	must(0, c.EnableAddon(ctx, "registry"))(t)
	catalogue := u.curl("http://localhost:5000/v2/_catalog")
	u.eventually("repositories", catalogue...)
	must(0, errors.Join(c.StopNode(ctx, "main"), c.StartNode(ctx, "main")))(t)
	u.eventually("repositories", catalogue...)
	pushed := must(c.Images().Registry(ctx))(t) + "/pushed:1"
	u.run("docker", "tag", toolbox, pushed)
	u.eventually("", "docker", "push", pushed)
	must(0, c.Images().Pull(ctx, pushed))(t)
	wantIn(t, u.devk("image", "ls"), pushed)

	wantEqual(t, "the reason against a downgrade", cluster.Reason(c.Upgrade(ctx, "1.31")), "K8S_DOWNGRADE_UNSUPPORTED")
}
