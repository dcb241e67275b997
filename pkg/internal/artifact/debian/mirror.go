package debian

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/ulikunitz/xz"

	"devk/pkg/internal/artifact/cache"
)

// Server is Debian's own content delivery network.
const Server = "https://deb.debian.org"

// ReleaseFile is a file that every server with the suite has.
const ReleaseFile = "/debian/dists/" + Suite + "/Release"

// Download fetches the packages that the system in the tar archive root lacks
// in order to have the wanted ones. It needs no tool and no privilege. Trust
// rests on the server's TLS certificate and the checksums in its indexes.
func Download(ctx context.Context, store *cache.Cache, server, arch string, root cache.Blob, wanted ...string) (cache.Set, error) {
	installed, err := installedIn(store, root)
	if err != nil {
		return nil, err
	}
	index := Index{}
	for _, source := range []struct{ archive, suite string }{
		{"debian", Suite}, {"debian", Suite + "-updates"}, {"debian-security", Suite + "-security"},
	} {
		if err := index.fetch(ctx, store, server+"/"+source.archive, source.suite, arch); err != nil {
			return nil, err
		}
	}
	missing, err := index.Missing(installed, wanted)
	if err != nil {
		return nil, err
	}
	debs := cache.Set{}
	for _, p := range missing {
		if debs[path.Base(p.Name)+".deb"], err = store.Download(ctx, cache.Request{URL: p.URL, SHA256: p.SHA256}); err != nil {
			return nil, err
		}
	}
	return debs, nil
}

func installedIn(store *cache.Cache, root cache.Blob) (Index, error) {
	installed := Index{}
	return installed, store.Read(root, func(archive io.Reader) error {
		return cache.EachEntry(archive, func(header *tar.Header, content io.Reader) error {
			if path.Clean("/"+header.Name) != "/var/lib/dpkg/status" {
				return nil
			}
			return installed.Read(content, "")
		})
	})
}

func (index Index) fetch(ctx context.Context, store *cache.Cache, archive, suite, arch string) error {
	dist, file := archive+"/dists/"+suite, "main/binary-"+arch+"/Packages.xz"
	release, err := store.Document(ctx, dist+"/Release")
	if err != nil {
		return err
	}
	blob, err := downloadListed(ctx, store, dist, release, file)
	if err != nil {
		return err
	}
	return store.Read(blob, func(compressed io.Reader) error {
		content, err := xz.NewReader(bufio.NewReader(compressed))
		if err != nil {
			return fmt.Errorf("reading the index of %s: %w", suite, err)
		}
		return index.Read(content, archive)
	})
}

// downloadListed fetches a file of a Release by its checksum where the archive allows that.
// Under its plain name it may belong to another Release while a mirror updates.
func downloadListed(ctx context.Context, store *cache.Cache, dist, release, file string) (cache.Blob, error) {
	request := cache.Request{SHA256: listedChecksum(release, file), Name: path.Base(dist) + " index"}
	if regexp.MustCompile(`(?mi)^Acquire-By-Hash:\s*yes\s*$`).MatchString(release) {
		request.URL = dist + "/" + path.Dir(file) + "/by-hash/SHA256/" + request.SHA256
		// Some mirrors copy the Release file, and not those folders.
		if blob, err := store.Download(ctx, request); !errors.Is(err, fs.ErrNotExist) {
			return blob, err
		}
	}
	request.URL = dist + "/" + file
	return store.Download(ctx, request)
}

// listedChecksum finds a file's SHA-256 in a Release file, where other sums differ in length.
func listedChecksum(release, file string) string {
	for line := range strings.Lines(release) {
		if fields := strings.Fields(line); len(fields) == 3 && fields[2] == file && len(fields[0]) == 64 {
			return fields[0]
		}
	}
	return ""
}
