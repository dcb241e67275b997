package extras

import (
	"archive/tar"
	"context"
	_ "embed"
	"path"
	"slices"
	"strings"

	"devk/pkg/internal/artifact/debian"
	"devk/pkg/internal/artifact/gobuild"
)

//go:embed kube-router.go.txt
var kubeRouterMain string

// withFirewallTools compiles a module, and adds the programs that the network-policy addon's scripts call.
func (s Supply) withFirewallTools(ctx context.Context, module gobuild.Module) (recipe, error) {
	// This comes first, since it fails at once where there is no network.
	root, err := debian.Bootstrap(ctx, s.Store, debian.FilesOnly, s.Arch, "bash", "coreutils", "curl", "nftables", "sed")
	if err != nil {
		return recipe{}, err
	}
	programs, err := gobuild.Build(ctx, s.Store, module, s.Arch)
	tools := []string{"bash", "curl", "mv", "nft", "rm", "sed", "sleep"}
	return recipe{programs, func(layer *tar.Writer) error {
		return s.Store.CopyEntries(layer, root, func(name string, header *tar.Header) bool {
			if strings.HasSuffix(path.Dir(name), "bin") {
				header.Name = "bin/" + path.Base(name)
				return slices.Contains(tools, path.Base(name))
			}
			return isLibrary(name) || name == "etc/protocols"
		})
	}}, err
}
