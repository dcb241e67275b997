package main

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const nodeRepository = "localhost/devk/node"

// ownCache moves devk to a cache with only what one start needs, as a CI job would keep it, and starts from that for the first time.
func ownCache(ctx context.Context, into *results) error {
	cache, bundle := filepath.Join(os.Getenv("LAB"), "cache"), filepath.Join(os.Getenv("LAB"), "bundle")
	if err := inTurn(ctx, []string{"devk", "bundle", "save", "--driver=docker", bundle}); err != nil {
		return err
	}
	if err := os.Setenv("DEVK_CACHE", cache); err != nil {
		return err
	}
	if err := inTurn(ctx, []string{"devk", "bundle", "load", bundle}, []string{"rm", bundle}); err != nil {
		return err
	}
	began := time.Now()
	if err := inTurn(ctx, []string{"devk", "start", "--driver=docker"}); err != nil {
		return err
	}
	into.add("devk", "first start after the download, s", time.Since(began).Seconds())
	if err := inTurn(ctx, []string{"devk", "delete"}); err != nil {
		return err
	}
	return addSize("devk", cache, into)
}

// addSize records how much a file or a folder holds. The cache's bin has only second names of its blobs.
func addSize(of, root string, into *results) error {
	var size int64
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if path == filepath.Join(root, "bin") {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
		return err
	})
	into.add(of, "cache, MiB", float64(size>>20))
	return err
}

// onFreshEngine is a contender whose images and volumes are first taken from the engine. Its time includes the command that restores them.
func onFreshEngine(c contender, repository string, restore ...[]string) contender {
	create := c.create
	c.name, c.again = c.name+freshEngine, nil
	c.create = func(ctx context.Context) error {
		if err := inTurn(ctx, restore...); err != nil {
			return err
		}
		return create(ctx)
	}
	c.prepare = func(ctx context.Context) error {
		image, err := execute(ctx, nil, "docker", "image", "ls", "--format={{.Repository}}:{{.Tag}}", repository)
		if err != nil {
			return err
		}
		if repository == nodeRepository {
			volume, err := sharedVolume(ctx)
			if err == nil {
				err = inTurn(ctx, []string{"docker", "volume", "rm", volume})
			}
			if err != nil {
				return err
			}
		}
		return inTurn(ctx, []string{"docker", "image", "rm", image}, []string{"sync"})
	}
	return c
}

// sharedVolume names the volume that goes with devk's node image.
func sharedVolume(ctx context.Context) (string, error) {
	return execute(ctx, nil, "docker", "volume", "ls", "--quiet", "--filter=label=devk.shared")
}
