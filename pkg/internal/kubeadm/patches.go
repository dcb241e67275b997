package kubeadm

import (
	"fmt"

	"devk/pkg/internal/provision"
)

// patches change what kubeadm has no setting for.
func (c Cluster) patches() []provision.File {
	var files []provision.File
	// kubeadm's pods count as started after 10 s at best, and are then asked every second.
	// On an emulated machine, probes that often would take much of the CPU.
	period := max(1, c.Slowdown)
	started := fmt.Sprintf("startupProbe: {initialDelaySeconds: 0, periodSeconds: %d, failureThreshold: 240}, livenessProbe: {periodSeconds: %d}", period, 10*period)
	const ready = "readinessProbe: {periodSeconds: 10}"
	for _, pod := range []struct{ name, probes string }{
		{"etcd", started + ", " + ready},
		{"kube-apiserver", started + ", " + ready},
		{"kube-scheduler", started + ", " + ready},
		{"kube-controller-manager", started},
	} {
		files = append(files, provision.File{
			Path: patchDir + "/" + pod.name + ".yaml",
			Data: fmt.Sprintf("spec: {containers: [{name: %s, %s}]}\n", pod.name, pod.probes),
		})
	}
	// Given the API server's own address, CoreDNS need not wait for kube-proxy.
	return append(files, provision.File{Path: patchDir + "/corednsdeployment.yaml", Data: fmt.Sprintf(`spec:
  replicas: 1
  template:
    spec:
      containers:
        - name: coredns
          readinessProbe: {periodSeconds: %d}
          env:
            - {name: KUBERNETES_SERVICE_HOST, value: "%s"}
            - {name: KUBERNETES_SERVICE_PORT, value: "%d"}
`, period, c.Node.IP, c.APIServerPort)})
}
