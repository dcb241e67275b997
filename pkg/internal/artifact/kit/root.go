package kit

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"devk/deploy"
	"devk/pkg/internal/artifact/ociimage"
)

// WriteRoot writes the node's root file system as a tar archive in which each
// path appears once, after its folder. Overlay files that begin with #! are executable.
func (k *Kit) WriteRoot(out io.Writer, overlay fs.FS) error {
	own, err := k.ownFiles(overlay)
	if err != nil {
		return err
	}
	// These would carry over the identity of whatever built the root.
	own["etc/hostname"], own["etc/resolv.conf"], own["etc/machine-id"] = nil, nil, nil
	archive := tar.NewWriter(out)
	written := map[string]bool{"": true, ".": true}
	err = k.store.CopyEntries(archive, k.Manifest.Root, func(name string, _ *tar.Header) bool {
		if _, replaced := own[name]; replaced {
			return false
		}
		written[name] = true
		return true
	})
	if err != nil {
		return fmt.Errorf("writing the root file system: %w", err)
	}
	return k.writeOnTop(archive, k.Manifest.Files.Names(), own, written)
}

// WritePrograms writes the kit's programs and devk's node files as a tar archive.
func (k *Kit) WritePrograms(out io.Writer) error {
	own, err := k.ownFiles()
	if err != nil {
		return err
	}
	programs := slices.DeleteFunc(k.Manifest.Files.Names(), func(name string) bool { return path.Dir(name) == debDir })
	return k.writeOnTop(tar.NewWriter(out), programs, own, map[string]bool{".": true})
}

// WriteKubernetes writes the programs that differ from release to release, as a tar archive with no folders.
func (k *Kit) WriteKubernetes(out io.Writer) error {
	archive := tar.NewWriter(out)
	for _, name := range nodePrograms() {
		if err := k.store.WriteEntry(archive, name, 0o755, k.Manifest.Files[path.Join(binDir, name)]); err != nil {
			return err
		}
	}
	return archive.Close()
}

func (k *Kit) writeOnTop(archive *tar.Writer, names []string, own map[string][]byte, written map[string]bool) error {
	for _, name := range names {
		if err := writeFolders(archive, path.Dir(name), written); err != nil {
			return err
		}
		if err := k.store.WriteEntry(archive, name, 0o755, k.Manifest.Files[name]); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		mode := int64(0o644)
		if bytes.HasPrefix(own[name], []byte("#!")) {
			mode = 0o755
		}
		if err := writeFolders(archive, path.Dir(name), written); err != nil {
			return err
		}
		if err := ociimage.WriteFile(archive, name, mode, own[name]); err != nil {
			return err
		}
	}
	return archive.Close()
}

func (k *Kit) ownFiles(overlays ...fs.FS) (map[string][]byte, error) {
	own := map[string][]byte{}
	node, err := fs.Sub(deploy.Files, "node")
	if err != nil {
		return nil, err
	}
	for _, tree := range append([]fs.FS{node}, overlays...) {
		if err := eachFile(tree, func(name string, data []byte) error {
			own[name] = data
			return nil
		}); err != nil {
			return nil, fmt.Errorf("reading node files: %w", err)
		}
	}
	const config = "etc/containerd/config.toml"
	own[config] = []byte(strings.ReplaceAll(string(own[config]), "@SANDBOX_IMAGE@", k.Manifest.SandboxImage))
	return own, nil
}

func writeFolders(archive *tar.Writer, dir string, written map[string]bool) error {
	if written[dir] {
		return nil
	}
	if err := writeFolders(archive, path.Dir(dir), written); err != nil {
		return err
	}
	written[dir] = true
	return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: dir + "/", Mode: 0o755})
}

func eachFile(tree fs.FS, visit func(name string, data []byte) error) error {
	return fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		return visit(name, data)
	})
}
