package setup

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"devk/pkg/internal/artifact/cache"
)

// RenderChart returns the manifests of a chart for kube-system, and asks no cluster. It is an extras.ChartRenderer.
func RenderChart(ctx context.Context, store *cache.Cache, release string, chart cache.Blob, values string) (manifests string, _ error) {
	helm, err := findHelm(ctx, store)
	if err != nil {
		return "", err
	}
	err = store.InScratch(func(dir string) error {
		archive, err := os.Create(filepath.Join(dir, release+".tgz"))
		if err != nil {
			return err
		}
		defer archive.Close()
		if err := store.CopyTo(archive, chart); err != nil {
			return err
		}
		manifests, err = helm.run(ctx, nil, strings.NewReader(values),
			"template", release, archive.Name(), "--namespace=kube-system", "--values=-", "--no-hooks")
		return err
	})
	if err != nil {
		return "", fmt.Errorf("rendering the chart of %s: %w", release, err)
	}
	return manifests, nil
}
