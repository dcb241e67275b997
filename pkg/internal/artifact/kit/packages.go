package kit

import (
	"context"
	"fmt"
	"os/exec"

	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/artifact/debian"
	"devk/pkg/internal/artifact/gobuild"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/hostcmd"
)

type packages struct {
	store *cache.Cache
	Request
}

func (p packages) check(ctx context.Context) error {
	if hostPlatform() != "linux/"+p.Arch {
		return fmt.Errorf("it builds for linux/%s only on that platform, and this is %s", p.Arch, hostPlatform())
	}
	for _, tool := range []string{"go", "gcc", "pkg-config", "mmdebstrap"} {
		if _, err := exec.LookPath(tool); err != nil {
			return fmt.Errorf("%s is not installed", tool)
		}
	}
	if _, err := (hostcmd.Command{Args: []string{"pkg-config", "--exists", "libseccomp"}}).Output(ctx, p.store.Log); err != nil {
		return fmt.Errorf("libseccomp-dev is not installed: %w", err)
	}
	// Asking for the version is the one sure way to learn that it can be had.
	_, err := p.findKubernetes(ctx)
	return err
}

func (p packages) fill(ctx context.Context, manifest *Manifest) error {
	kubernetes, err := p.findKubernetes(ctx)
	if kubernetes == nil && err == nil {
		kubernetes, err = p.compileKubernetes(ctx)
	}
	if err != nil {
		return err
	}
	for _, name := range nodePrograms() {
		manifest.addFiles(binDir, cache.Set{name: kubernetes[name]})
	}
	manifest.Kubectl = cache.Set{hostPlatform(): kubernetes["kubectl"]}
	if manifest.Root, err = debian.Bootstrap(ctx, p.store, debian.System, p.Arch, SystemPackages()...); err != nil {
		return err
	}
	for _, part := range nodeModules() {
		programs, err := gobuild.Build(ctx, p.store, part.module, p.Arch)
		if err != nil {
			return err
		}
		manifest.addFiles(part.dir, programs)
	}
	return reason.KitBuild.Wrap(p.fillImages(ctx, manifest, kubernetes), "Could not assemble Kubernetes' images")
}

type nodeModule struct {
	dir    string
	module gobuild.Module
}

func nodeModules() []nodeModule {
	const containerd, cni, crictl = "github.com/containerd/containerd/v2", "github.com/containernetworking/plugins", "sigs.k8s.io/cri-tools"
	commands := map[string]string{}
	for _, name := range containerdPrograms() {
		commands[name] = "cmd/" + name
	}
	return []nodeModule{
		{binDir, gobuild.Module{
			Path: containerd, Version: "v" + containerdVersion, Programs: commands,
			Tags:      []string{"no_btrfs", "no_devmapper", "no_zfs", "urfave_cli_no_docs"},
			Variables: []string{containerd + "/version.Version=v" + containerdVersion},
		}},
		{binDir, gobuild.Module{
			Path: "github.com/opencontainers/runc", Version: "v" + runcVersion, Programs: map[string]string{"runc": "."},
			Tags: []string{"seccomp", "netgo", "osusergo", "urfave_cli_no_docs"}, CGO: true,
		}},
		{cniDir, gobuild.Module{
			Path: cni, Version: "v" + cniVersion, Programs: cniPlugins(),
			Variables: []string{cni + "/pkg/utils/buildversion.BuildVersion=v" + cniVersion},
		}},
		{binDir, gobuild.Module{
			Path: crictl, Version: "v" + crictlVersion, Programs: map[string]string{"crictl": "cmd/crictl"},
			Variables: []string{crictl + "/pkg/version.Version=v" + crictlVersion},
		}},
	}
}
