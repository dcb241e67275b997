package bundle

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/artifact/ociimage"
	"devk/pkg/internal/report/reason"
)

func sample(t testing.TB) []byte {
	var contents Contents
	store := &cache.Cache{Dir: t.TempDir(), OnRecord: contents.Add}
	_, err := store.Memo(t.Context(), "key", func() (cache.Set, error) {
		blob, err := store.PutReader(strings.NewReader("content"))
		return cache.Set{"file": blob, "the same": blob}, err
	})
	store.Recall("key")
	var bundle bytes.Buffer
	if err != nil || contents.Write(t.Context(), store, &bundle) != nil {
		t.Fatal("could not write the bundle", err)
	}
	return bundle.Bytes()
}

// load returns the cache, and the files in it and in the folders around it.
func load(t *testing.T, bundle []byte) (store *cache.Cache, written []string, err error) {
	root := t.TempDir()
	store = &cache.Cache{Dir: filepath.Join(root, "a", "b", "cache")}
	err = Load(t.Context(), store, "bundle", bytes.NewReader(bundle))
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			written = append(written, path)
		}
		return nil
	})
	return store, written, err
}

func TestDamagedBundlesInstallNothing(t *testing.T) {
	whole, random := sample(t), rand.New(rand.NewPCG(7, 8))
	for i := range 100 {
		bundle := slices.Clone(whole)
		if i%2 == 1 {
			bundle = bundle[:random.IntN(len(bundle))]
		} else if i > 0 {
			bundle[random.IntN(len(bundle))] ^= 1 << random.IntN(8)
		}
		store, written, err := load(t, bundle)
		set, found := store.Recall("key")
		// Some bits of a zstd frame carry nothing.
		intact := err == nil && found && set["file"].Size == 7 && len(written) == 2
		refused := i > 0 && reason.BadBundle.Is(err) && len(written) == 0
		if !intact && !refused {
			t.Fatalf("case %d: %v, %v", i, err, written)
		}
	}
}

func crafted(t *testing.T, indexJSON, entry string) []byte {
	var bundle bytes.Buffer
	compressor, _ := zstd.NewWriter(&bundle)
	archive := tar.NewWriter(compressor)
	if ociimage.WriteFile(archive, indexName, 0o644, []byte(indexJSON)) != nil {
		t.Fatal("could not write the index")
	}
	if entry != "" {
		_ = ociimage.WriteFile(archive, entry, 0o644, nil)
	}
	_, _ = archive.Close(), compressor.Close()
	return bundle.Bytes()
}

func FuzzNothingIsWrittenOutsideTheCache(f *testing.F) {
	f.Add(`{"formatVersion":1,"records":{"kits/a.json":{}}}`, "")
	f.Add(`{"formatVersion":1,"records":{"../../escaped.json":{}}}`, "")
	f.Add(`{"formatVersion":1,"records":{"kits/../../escaped.json":{}}}`, "")
	f.Add(`{"formatVersion":1}`, "../../escaped")
	f.Add(`{"formatVersion":1,"blobs":[{"sha256":"../../../escaped","size":0}]}`, blobFolder+"../../../escaped")
	f.Fuzz(func(t *testing.T, indexJSON, entry string) {
		store, written, err := load(t, crafted(t, indexJSON, entry))
		for _, path := range written {
			if err != nil || !strings.HasPrefix(path, store.Dir+string(filepath.Separator)) {
				t.Errorf("%s was written: %v", path, err)
			}
		}
	})
}
