package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"devk/test/bench/contest"
)

// stockConfig is kubeadm's defaults, but for what it takes to run offline, on one
// node and on a kernel that is shared.
const stockConfig = `apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
nodeRegistration: {taints: [], imagePullPolicy: Never, ignorePreflightErrors: [all]}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: %s
networking: {podSubnet: 10.244.0.0/16}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
failSwapOn: false
failCgroupV1: false
resolvConf: /run/devk/resolv.conf
evictionHard: {nodefs.available: 0%%, imagefs.available: 0%%}
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
conntrack: {maxPerCore: 0}
`

// stock is a plain `kubeadm init` on devk's node image. It is given devk's pod
// network before it begins, so it never waits for one.
func stock(n node) contender {
	const name = "stock"
	privileges := []string{"--privileged"}
	if !n.privileged {
		privileges = strings.Fields(
			"--cap-add=ALL --cap-drop=SYS_RESOURCE --security-opt=seccomp=unconfined " +
				"--security-opt=apparmor=unconfined --security-opt=systempaths=unconfined")
		privileges = append(privileges, "--device-cgroup-rule=a *:* rwm")
	}
	create := func(ctx context.Context) error {
		shared, err := sharedVolume(ctx)
		if err != nil {
			return err
		}
		err = contest.InTurn(ctx, []string{"docker", "network", "create", name}, slices.Concat(
			strings.Fields("docker run --detach --tty --name=stock --hostname=stock --network=stock "+
				"--cgroupns=private --tmpfs=/run:exec --tmpfs=/tmp:exec --volume=/var --env=container=docker"),
			privileges, []string{"--volume=" + shared + ":/usr/share/devk/shared:ro", n.image, "/usr/local/lib/devk/container-init"}))
		if err != nil {
			return err
		}
		// The node is still booting, and will mount other folders over /root and its like.
		const script = `tar -C / -x && nft -f /etc/devk/pods.nft && echo "$1" >/etc/kubeadm.yaml
until [ -S /run/containerd/containerd.sock ]; do sleep 0.02; done
kubeadm init --config /etc/kubeadm.yaml >&2 && cat /etc/kubernetes/admin.conf`
		kubeconfig, err := contest.Execute(ctx, strings.NewReader(n.network), "docker", "exec",
			"-i", name, "sh", "-c", script, "sh", fmt.Sprintf(stockConfig, n.version))
		if err != nil {
			return err
		}
		return os.WriteFile(os.Getenv("KUBECONFIG"), []byte(kubeconfig), 0o600)
	}
	return contender{name: stockName, containers: []string{name}, create: create, remove: func(ctx context.Context) error {
		return contest.InTurn(ctx, []string{"docker", "rm", "--force", "--volumes", name}, []string{"docker", "network", "rm", name})
	}}
}

// kind runs with its defaults, on a warm engine and on a fresh one. KIND_CONFIG may name a cluster file.
func kind(ctx context.Context, into *contest.Results) ([]contender, error) {
	image, err := contest.LoadKind(ctx)
	if image == "" {
		return nil, err
	}
	file := os.Getenv("KIND_IMAGE")
	load := []string{"docker", "load", "--quiet", "--input", file}
	create := []string{"kind", "create", "cluster", "--config=" + os.Getenv("KIND_CONFIG"), "--image=" + image}
	remove := []string{"kind", "delete", "cluster"}
	warm := contender{
		name: "kind", containers: []string{"kind-control-plane"},
		create: func(ctx context.Context) error { return contest.InTurn(ctx, create) },
		remove: func(ctx context.Context) error { return contest.InTurn(ctx, remove) },
	}
	return []contender{warm, onFreshEngine(warm, image, load)},
		errors.Join(addSize("kind", file, into), contest.InTurn(ctx, create, remove))
}
