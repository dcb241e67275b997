package lifecycle

import (
	"context"
	"io"
	"os"

	"devk/pkg/internal/bundle"
	"devk/pkg/internal/files"
	"devk/pkg/internal/msg"
	"devk/pkg/internal/reason"
)

// SaveBundle packs all that a start with this request would download, and the named images.
func (e Env) SaveBundle(ctx context.Context, name string, request StartRequest, imageNames []string, path string) error {
	return files.Stream(path, func(out io.Writer) error {
		request.DownloadOnly = true
		cluster, err := e.Start(ctx, name, request)
		if err != nil {
			return err
		}
		// With the cache full, a second run uses just what a start needs, and not what that was made from.
		var contents bundle.Contents
		listening := e
		listening.Report, listening.onRecord = nil, contents.Add
		if _, err := listening.Start(ctx, name, request); err != nil {
			return err
		}
		if err := cluster.addPreloads(ctx, imageNames, &contents); err != nil {
			return err
		}
		return e.Report.Step("bundle", msg.New("Writing {path}", "path", path), func() error { return contents.Write(ctx, e.Cache(""), out) })
	})
}

// LoadBundle verifies a bundle and installs it in the cache.
func (e Env) LoadBundle(ctx context.Context, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return reason.Usage.New("Could not read {path}", "path", path).Because(err).WithFix("Check the path.")
	}
	defer file.Close()
	return e.Report.Step("bundle", msg.New("Verifying and installing {path}", "path", path), func() error {
		return bundle.Load(ctx, e.Cache(""), path, file)
	})
}
