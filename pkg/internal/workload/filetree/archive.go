// Package filetree copies files and folders between this computer and nodes.
package filetree

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"devk/pkg/internal/artifact/cache"
)

// Pack writes a file or a folder as a tar archive in which it is called name.
// Links inside a folder stay links, and sockets and devices are left out.
func Pack(out io.Writer, source, name string) error {
	source, err := filepath.EvalSymlinks(source)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(out)
	err = filepath.Walk(source, func(file string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		return packEntry(archive, file, path.Join(name, filepath.ToSlash(strings.TrimPrefix(file, source))), info)
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

func packEntry(archive *tar.Writer, file, name string, info fs.FileInfo) (err error) {
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	switch info.Mode().Type() {
	case fs.ModeDir:
		header.Typeflag = tar.TypeDir
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = os.Readlink(file); err != nil {
			return err
		}
	case 0:
		header.Size = info.Size()
	default:
		return nil
	}
	if err := archive.WriteHeader(header); err != nil || header.Size == 0 {
		return err
	}
	content, err := os.Open(file)
	if err != nil {
		return err
	}
	defer content.Close()
	if _, err := io.CopyN(archive, content, header.Size); err != nil {
		return fmt.Errorf("copying %s: %w", file, err)
	}
	return nil
}

// Unpack writes an archive of one file or folder, whatever it is called there, to target and nowhere else.
func Unpack(archive io.Reader, target string) error {
	var root *os.Root
	var top, base string
	defer func() {
		if root != nil {
			_ = root.Close()
		}
	}()
	return cache.EachEntry(archive, func(header *tar.Header, content io.Reader) (err error) {
		name := path.Clean(header.Name)
		if root == nil {
			dir := target
			if top = name; header.Typeflag != tar.TypeDir {
				dir, base = filepath.Dir(target), filepath.Base(target)
			}
			if err := os.MkdirAll(dir, 0o755); err != nil {
				return err
			}
			if root, err = os.OpenRoot(dir); err != nil {
				return err
			}
		}
		inside, ok := strings.CutPrefix(name+"/", top+"/")
		if !ok || base != "" && inside != "" {
			return fmt.Errorf("%s is not part of %s", header.Name, top)
		}
		return unpackEntry(root, filepath.Join(".", base, filepath.FromSlash(inside)), header, content)
	})
}

func unpackEntry(root *os.Root, name string, header *tar.Header, content io.Reader) error {
	mode := header.FileInfo().Mode().Perm()
	// Through a second name, so that a copy that breaks off leaves the old file.
	partial := name + ".devk-partial"
	var err error
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(name, mode|0o700)
	case tar.TypeSymlink:
		err = root.Symlink(header.Linkname, partial)
	case tar.TypeReg:
		var file *os.File
		if file, err = root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode); err == nil {
			_, err = io.Copy(file, content)
			err = errors.Join(err, file.Close())
		}
	default:
		return nil
	}
	if err == nil {
		err = root.Rename(partial, name)
	}
	if err != nil {
		_ = root.Remove(partial)
	}
	return err
}
