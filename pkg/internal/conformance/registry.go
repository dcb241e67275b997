package main

import (
	"net/http"
	"strings"

	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/artifact/kit"
	"devk/pkg/internal/artifact/ociimage"
)

// registry serves images straight from the cache, under the paths that they have in Kubernetes' registry.
// Loading them into the nodes would not do, since some tests always pull.
func registry(store *cache.Cache, images []ociimage.Image) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v2/{$}", func(http.ResponseWriter, *http.Request) {})
	served := map[string]bool{}
	serve := func(path, mediaType string, blob cache.Blob) {
		if served[path] {
			return
		}
		served[path] = true
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", mediaType)
			w.Header().Set("Docker-Content-Digest", "sha256:"+blob.SHA256)
			http.ServeFile(w, r, store.Path(blob))
		})
	}
	for _, image := range images {
		repository, tag, _ := strings.Cut(strings.TrimPrefix(image.Name, kit.Registry), ":")
		for _, reference := range []string{tag, "sha256:" + image.Manifest.SHA256} {
			serve("/v2"+repository+"/manifests/"+reference, string(image.MediaType), image.Manifest)
		}
		for _, blob := range image.Blobs() {
			serve("/v2"+repository+"/blobs/sha256:"+blob.SHA256, "application/octet-stream", blob)
		}
	}
	return mux
}

// repositoryList tells the suite to look for its images at the address.
func repositoryList(address string) string {
	return "promoterE2eRegistry: " + address + "/e2e-test-images\ngcRegistry: " + address + "\ngcEtcdRegistry: " + address + "\n"
}
