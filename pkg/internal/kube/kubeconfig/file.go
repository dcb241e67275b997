package kubeconfig

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/files"
)

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// load reads one file as it is written: relative paths are not resolved.
func load(path string) (*api.Config, error) {
	config, err := clientcmd.LoadFromFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return api.NewConfig(), nil
	}
	return config, reason.Kubeconfig.Wrap(err, "The kubeconfig {path} cannot be read", "path", path)
}

func checkWritable(path string) error {
	// Renaming over a read-only file would work, but its owner has said not to.
	if info, err := os.Stat(path); err == nil && (info.Mode().Perm()&0o200 == 0 || !info.Mode().IsRegular()) {
		return reason.Kubeconfig.New("The kubeconfig {path} is read-only", "path", path).
			WithFix("Make it writable, or set KUBECONFIG to another file.")
	}
	return nil
}

// follow returns the file that path names, even through a link whose target is still to be made.
func follow(path string) string {
	const maxLinks = 40
	for range maxLinks {
		if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			path = filepath.Join(dir, filepath.Base(path))
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		path = target
	}
	return path
}

// edit changes a file under a lock, and writes nothing if change changes nothing.
func edit(ctx context.Context, path string, change func(*api.Config) error) error {
	path = follow(path)
	if updated, err := changed(path, change); err != nil || updated == nil {
		return err
	}
	if err := checkWritable(path); err != nil {
		return err
	}
	// kubectl's own lock is a file that outlives a crash, so devk has one of its own.
	unlock, err := files.Lock(ctx, filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".devk-lock"), path, nil)
	if err == nil {
		defer unlock()
		var updated []byte
		if updated, err = changed(path, change); updated != nil {
			err = files.Write(path, updated, 0o600)
		}
	}
	return reason.Kubeconfig.Wrap(err, "The kubeconfig {path} cannot be written", "path", path)
}

// changed returns the file's new content, or nil if it would be as it is.
func changed(path string, change func(*api.Config) error) ([]byte, error) {
	config, err := load(path)
	if err != nil {
		return nil, err
	}
	before, err := clientcmd.Write(*config)
	if err != nil {
		return nil, err
	}
	if err := change(config); err != nil {
		return nil, err
	}
	after, err := clientcmd.Write(*config)
	if err != nil || bytes.Equal(before, after) {
		return nil, err
	}
	original, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return keepComments(original, after)
}
