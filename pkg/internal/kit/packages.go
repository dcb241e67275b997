package kit

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"devk/pkg/internal/cache"
	"devk/pkg/internal/debian"
	"devk/pkg/internal/gobuild"
	"devk/pkg/internal/hostcmd"
	"devk/pkg/internal/msg"
	"devk/pkg/internal/reason"
)

type packages struct {
	store *cache.Cache
	Request
}

func (p packages) check(ctx context.Context) error {
	if hostPlatform() != "linux/"+p.Arch {
		return fmt.Errorf("it builds for linux/%s only on that platform, and this is %s", p.Arch, hostPlatform())
	}
	for _, tool := range []string{"go", "gcc", "pkg-config", "micromamba", "mmdebstrap"} {
		if _, err := exec.LookPath(tool); err != nil {
			return fmt.Errorf("%s is not installed", tool)
		}
	}
	if _, err := (hostcmd.Command{Args: []string{"pkg-config", "--exists", "libseccomp"}}).Output(ctx, p.store.Log); err != nil {
		return fmt.Errorf("libseccomp-dev is not installed: %w", err)
	}
	// Asking for the version is the one sure way to learn that it can be had.
	_, err := p.kubernetes(ctx)
	return err
}

func (p packages) fill(ctx context.Context, manifest *Manifest) error {
	kubernetes, err := p.kubernetes(ctx)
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

// kubernetes returns conda-forge's build of Kubernetes' own programs.
func (p packages) kubernetes(ctx context.Context) (cache.Set, error) {
	version := strings.TrimPrefix(p.Release.Version, "v")
	return p.store.Memo(ctx, "conda-forge kubernetes "+version+" "+p.Arch, func() (cache.Set, error) {
		programs := cache.Set{}
		return programs, p.store.Report.Step("conda", msg.New("Fetching Kubernetes {version} from conda-forge", "version", version), func() error {
			return p.store.InScratch(func(dir string) error {
				prefix := filepath.Join(dir, "env")
				_, err := hostcmd.Command{Args: []string{
					"micromamba", "create", "--yes", "--quiet", "--no-deps", "--prefix", prefix, "--channel", "conda-forge",
					"kubernetes-server==" + version, "kubernetes-node==" + version, "kubernetes-client==" + version,
				}}.Output(ctx, p.store.Log)
				if err != nil {
					return err
				}
				for _, name := range slices.Concat(nodePrograms(), imageComponents()) {
					if programs[name], err = p.copyIn(filepath.Join(prefix, "bin", name)); err != nil {
						return err
					}
				}
				return nil
			})
		})
	})
}

// copyIn does not move the file, which may be a link into micromamba's own cache.
func (p packages) copyIn(path string) (cache.Blob, error) {
	file, err := os.Open(path)
	if err != nil {
		return cache.Blob{}, err
	}
	defer file.Close()
	return p.store.PutReader(file)
}
