package drivertest

import (
	"cmp"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"devk/pkg/driver"
	"devk/pkg/driver/hypervisor"
	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/artifact/extras"
	"devk/pkg/internal/artifact/kit"
	"devk/pkg/internal/workload/addons"
)

// Open makes a subject of a driver, with the options that are given and the kit that devk has in
// DEVK_CACHE, or else in ~/.devk/cache. DEVK_KUBERNETES_VERSION chooses among kits.
func Open(t testing.TB, definition driver.Definition, options map[string]string) Subject {
	home, _ := os.UserHomeDir()
	store := &cache.Cache{Dir: cmp.Or(os.Getenv("DEVK_CACHE"), filepath.Join(home, ".devk", "cache")), Log: slog.New(slog.DiscardHandler)}
	release, err := kit.Resolve(os.Getenv("DEVK_KUBERNETES_VERSION"))
	if err != nil {
		t.Fatal(err)
	}
	cached, ok := kit.Cached(store, kit.Request{Release: release, Arch: runtime.GOARCH, Source: kit.Auto})
	if !ok {
		t.Fatalf("the cache %q has no kit; fill it with: devk start --download-only", store.Dir)
	}
	// With the images that devk start adds, the other tests find what this one builds.
	supply := extras.Supply{Store: store, Arch: cached.Arch(), Source: cached.Manifest.Source}
	for _, name := range []string{addons.Storage, addons.NetworkPolicy} {
		addon, _ := addons.Lookup(name)
		for _, wanted := range addon.Images {
			if image, ok := supply.Cached(wanted); ok {
				cached.Manifest.Images = append(cached.Manifest.Images, image)
			}
		}
	}
	return Subject{Driver: store.Open(definition, options), Kit: cached}
}

// Accelerator is the value of --accel that works on this computer.
func Accelerator() string {
	if _, err := os.Stat("/dev/kvm"); err != nil || hypervisor.CheckCPU() != nil {
		return "tcg"
	}
	return "auto"
}

// awkwardDir is a profile's folder whose path is too long for a socket, and has
// what a careless command line or XML document would trip over.
func awkwardDir(t testing.TB) string {
	return filepath.Join(t.TempDir(), "né, 'a=b' <&>", strings.Repeat("long", 30))
}
