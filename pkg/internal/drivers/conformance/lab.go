package conformance

import (
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"devk/pkg/driver"
	"devk/pkg/internal/addons"
	"devk/pkg/internal/cache"
	"devk/pkg/internal/drivers/hypervisor"
	"devk/pkg/internal/extras"
	"devk/pkg/internal/kit"
)

// Lab returns the cache of the test lab, which is sealed, and its kit.
func Lab(t testing.TB) (*cache.Cache, driver.Kit) {
	if os.Getenv("LAB") == "" {
		t.Fatal("this test starts machines, so it runs only in test/integration/lab")
	}
	store := &cache.Cache{Dir: os.Getenv("DEVK_CACHE"), Log: slog.New(slog.DiscardHandler)}
	release, err := kit.Resolve(os.Getenv("DEVK_KUBERNETES_VERSION"))
	if err != nil {
		t.Fatal(err)
	}
	cached, ok := kit.Cached(store, kit.Request{Release: release, Arch: runtime.GOARCH, Source: kit.Auto})
	if !ok {
		t.Fatalf("the cache %q has no kit", store.Dir)
	}
	// With the images that devk start adds, the other tests find what this one builds.
	storage, err := addons.Find(addons.Storage)
	if err != nil {
		t.Fatal(err)
	}
	supply := extras.Supply{Store: store, Arch: cached.Arch(), Source: cached.Manifest.Source}
	for _, wanted := range storage.Images {
		if image, ok := supply.Cached(wanted); ok {
			cached.Manifest.Images = append(cached.Manifest.Images, image)
		}
	}
	return store, cached
}

// Accelerator is the value of --accel that works on this computer.
func Accelerator() string {
	if _, err := os.Stat("/dev/kvm"); err != nil || hypervisor.CheckCPU() != nil {
		return "tcg"
	}
	return "auto"
}

// AwkwardDir is a profile's folder whose path is too long for a socket, and has
// what a careless command line or XML document would trip over.
func AwkwardDir(t testing.TB) string {
	return filepath.Join(t.TempDir(), "né, 'a=b' <&>", strings.Repeat("long", 30))
}
