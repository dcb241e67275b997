package kubeadm

import (
	"context"
	_ "embed"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"devk/pkg/driver"
	"devk/pkg/internal/event"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/provision"
	"devk/pkg/internal/reason"
	"devk/pkg/internal/shell"
)

//go:embed control_plane.sh
var controlPlaneScript string

// StartKubelet ends a node's changes. It leaves a kubelet that runs as it is.
const StartKubelet = "systemctl start --no-block containerd kubelet"

// ControlPlane is the change that writes certificates and static pods.
func (c Cluster) ControlPlane() (provision.Change, error) {
	config, err := c.Config()
	return provision.Change{
		Name: "control-plane",
		Files: slices.Concat(c.patches(), []provision.File{
			{Path: configPath, Data: config, Secret: true},
			{Path: "/etc/kubernetes/pki/ca.crt", Data: c.Keys.CA.Cert},
			{Path: "/etc/kubernetes/pki/ca.key", Data: c.Keys.CA.Key, Secret: true},
			{Path: healthDir + "/tls.crt", Data: c.Keys.Health.Cert},
			{Path: healthDir + "/tls.key", Data: c.Keys.Health.Key, Secret: true},
			{Path: "/var/lib/kubelet/pki/kubelet.crt", Data: c.Keys.Kubelet.Cert},
			{Path: "/var/lib/kubelet/pki/kubelet.key", Data: c.Keys.Kubelet.Key, Secret: true},
		}),
		Script: shell.Vars("config", configPath) + controlPlaneScript,
	}, err
}

// Finish runs the phases that write to the API server, side by side, as soon as
// it serves. A cluster that is new also gets a head start on its system pods.
func (c Cluster) Finish(ctx context.Context, runner driver.Runner, client *kube.Client, isNew bool, report event.Reporter) error {
	changes, err := c.apiChanges()
	if err != nil {
		return err
	}
	if err := report.Span("API server serves", func() error {
		return kube.Retry(ctx, func() error {
			// The API server exits if its own set-up takes too long, so a slow host leaves it the CPU.
			if c.Slowdown > 1 {
				return client.Check(ctx, "/readyz")
			}
			_, err := kube.Get[corev1.Namespace](ctx, client, "/api/v1/namespaces/kube-system")
			return err
		})
	}); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, change := range changes {
		group.Go(func() error {
			return report.Span("kubeadm "+change.Name, func() error {
				_, err := provision.Apply(ctx, runner, "", change)
				return reason.Bootstrap.Wrap(err, "kubeadm could not set up {part}", "part", change.Name)
			})
		})
	}
	if isNew {
		group.Go(func() error {
			err := report.Span("release controllers", func() error { return release(ctx, runner, client) })
			return reason.Bootstrap.Wrap(err, "kubeadm could not set up {part}", "part", "kube-controller-manager")
		})
		group.Go(func() error {
			err := report.Span("head start", func() error { return c.headStart(ctx, client) })
			return reason.Bootstrap.Wrap(err, "Could not create the system pods")
		})
	}
	return group.Wait()
}

// release starts the static pods that control_plane.sh held back, once the API server has begun to make its roles.
func release(ctx context.Context, runner driver.Runner, client *kube.Client) error {
	_, err := kube.Await[metav1.PartialObjectMetadata](ctx, client, "/apis/rbac.authorization.k8s.io/v1/clusterroles", "cluster-admin", nil)
	if err == nil {
		_, err = shell.Output(ctx, runner, `cd /etc/kubernetes; shopt -s nullglob; for pod in held/*; do mv "$pod" manifests/; done`)
	}
	return err
}

func (c Cluster) apiChanges() ([]provision.Change, error) {
	config, err := c.Config()
	if err != nil {
		return nil, err
	}
	proxy, err := c.proxyConfig()
	if err != nil {
		return nil, err
	}
	// super-admin.conf works before the API server has made its roles.
	const superAdmin = " --kubeconfig /etc/kubernetes/super-admin.conf"
	const addon = "GOGC=off kubeadm init phase addon --config " + configPath + superAdmin
	return []provision.Change{
		{Name: "coredns", Inputs: c.Node.IP.String(), Script: addon + " coredns >/dev/null"},
		{Name: "kube-proxy", Inputs: c.Node.IP.String() + proxy, Script: addon + ` kube-proxy >/dev/null
[ -z "$updating" ] || kubectl` + superAdmin + ` --namespace kube-system delete pods --selector k8s-app=kube-proxy >/dev/null`},
		{Name: "cluster-info", Inputs: config + c.Keys.CA.Cert, Script: "GOGC=off kubeadm init --config " + configPath + " --skip-token-print" +
			" --skip-phases=preflight,certs,kubeconfig,etcd,control-plane,kubelet-start,wait-control-plane,upload-certs,kubelet-finalize,addon,show-join-command >/dev/null"},
	}, nil
}
