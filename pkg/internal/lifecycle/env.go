// Package lifecycle starts, inspects, stops and deletes clusters. start.go is the place to begin.
package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"devk/pkg/internal/cache"
	"devk/pkg/internal/event"
	"devk/pkg/internal/kubeconfig"
	"devk/pkg/internal/msg"
	"devk/pkg/internal/pki"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/proxy"
)

// Env is devk's surroundings.
type Env struct {
	Profiles    profile.Store
	CacheDir    string
	Kubeconfigs kubeconfig.Files
	Proxy       proxy.Settings
	Report      event.Reporter
	Log         *slog.Logger
	// Keeper may be nil. What it would run then lasts only as long as this process.
	Keeper Keeper
	// Confirm asks the user a question. It is nil if there is nobody to ask.
	Confirm func(ctx context.Context, question msg.Message) bool

	onRecord func(name string, content []byte, blobs []cache.Blob)
}

// NewEnv reads DEVK_HOME, DEVK_CACHE, KUBECONFIG and the proxy variables. It creates nothing.
func NewEnv(getenv func(string) string, report event.Reporter, log *slog.Logger) (Env, error) {
	userHome, err := os.UserHomeDir()
	if err != nil && (getenv("DEVK_HOME") == "" || getenv("KUBECONFIG") == "") {
		return Env{}, fmt.Errorf("finding the home folder, as DEVK_HOME or KUBECONFIG is not set: %w", err)
	}
	home, err := filepath.Abs(cmp.Or(getenv("DEVK_HOME"), filepath.Join(userHome, ".devk")))
	if err != nil {
		return Env{}, fmt.Errorf("resolving DEVK_HOME: %w", err)
	}
	cacheDir, err := filepath.Abs(cmp.Or(getenv("DEVK_CACHE"), filepath.Join(home, "cache")))
	if err != nil {
		return Env{}, fmt.Errorf("resolving DEVK_CACHE: %w", err)
	}
	return Env{
		Profiles: profile.Store{Home: home}, CacheDir: cacheDir,
		Kubeconfigs: kubeconfig.Locate(getenv("KUBECONFIG"), userHome),
		Proxy:       proxy.FromEnv(getenv),
		Report:      report, Log: log,
	}, nil
}

// Cache opens the cache. Its downloads trust the given PEM certificates too.
func (e Env) Cache(extraCAs string) *cache.Cache {
	return &cache.Cache{Dir: e.CacheDir, Client: pki.Client(extraCAs), Report: e.Report, Log: e.Log, OnRecord: e.onRecord}
}

// TrustedCAs returns the spec's certificates and those in the home's certs folder.
func (e Env) TrustedCAs(spec profile.Spec) (string, error) {
	folder, err := pki.ReadFolder(filepath.Join(e.Profiles.Home, "certs"))
	return spec.CACerts + folder, err
}
