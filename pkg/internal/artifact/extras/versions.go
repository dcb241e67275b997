package extras

import (
	"context"

	"devk/pkg/internal/artifact/debian"
	"devk/pkg/internal/artifact/gobuild"
)

// LocalPath makes volumes out of folders on a node.
func LocalPath() Image {
	const version = "v0.0.37"
	return Image{Published: "docker.io/rancher/local-path-provisioner:" + version, build: compiled(gobuild.Module{
		Path: "github.com/rancher/local-path-provisioner", Version: version,
		Programs: map[string]string{"local-path-provisioner": "."}, Variables: []string{"main.VERSION=" + version},
	})}
}

// BusyBox makes and removes LocalPath's folders.
func BusyBox() Image {
	return Image{Published: "docker.io/library/busybox:1.37.0", builtTag: debian.Suite, build: busyBox}
}

// Registry is the CNCF's distribution. Debian's older build spares minutes of compiling its clients for cloud storage.
func Registry() Image {
	return Image{Published: "docker.io/library/registry:3.1.1", builtTag: debian.Suite, build: debianRegistry}
}

// MetricsServer serves the figures of `kubectl top`.
func MetricsServer() Image {
	const version = "v0.8.1"
	return Image{Published: "registry.k8s.io/metrics-server/metrics-server:" + version, build: compiled(gobuild.Module{
		Path: "sigs.k8s.io/metrics-server", Version: version, Programs: map[string]string{"metrics-server": "cmd/metrics-server"},
		Variables: []string{"k8s.io/client-go/pkg/version.gitVersion=" + version},
	})}
}

// Traefik serves Ingresses and Gateways. Its version decides that of GatewayAPI.
func Traefik() Image {
	const version = "3.7.1"
	return Image{Published: "docker.io/library/traefik:v" + version, build: func(ctx context.Context, s Supply) (recipe, error) {
		return s.fromCondaForge(ctx, "traefik", version)
	}}
}

// BuildKit builds images inside a node.
func BuildKit() Image {
	const module, version = "github.com/moby/buildkit", "v0.26.3"
	return Image{Published: "docker.io/moby/buildkit:" + version, build: compiled(gobuild.Module{
		Path: module, Version: version, Programs: map[string]string{"buildkitd": "cmd/buildkitd", "buildctl": "cmd/buildctl"},
		Variables: []string{module + "/version.Version=" + version},
	})}
}

// Flannel joins the nodes' pod networks with VXLAN.
func Flannel() Image {
	const module, version = "github.com/flannel-io/flannel", "v0.28.11"
	return Image{Published: "ghcr.io/flannel-io/flannel:" + version, builtTag: version + "-vxlan", build: compiled(gobuild.Module{
		Path: module, Version: version, Programs: map[string]string{"flanneld": "."},
		Variables: []string{module + "/pkg/version.Version=" + version},
		// devk uses VXLAN alone. These two would need a cloud's SDK and a C compiler.
		Without: []string{"pkg/backend/tencentvpc", "pkg/backend/udp"},
	})}
}
