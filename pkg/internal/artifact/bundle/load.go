package bundle

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"github.com/klauspost/compress/zstd"

	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/files"
	"devk/pkg/internal/sys/inflate"
)

// The limits on a bundle's index, which the manual states.
const (
	maxIndexBytes = 4 << 20
	maxIndexItems = 10_000
)

// Load verifies a whole bundle in a scratch cache, and only then installs it.
// No name in the archive is ever used as a path.
func Load(ctx context.Context, store *cache.Cache, name string, bundle io.Reader) error {
	return store.InScratch(func(dir string) error {
		staging := &cache.Cache{Dir: dir}
		list, err := unpack(ctx, staging, bundle)
		if err != nil {
			return reason.BadBundle.Wrap(err, "{path} is not a whole bundle", "path", name)
		}
		for _, blob := range list.Blobs {
			if err := store.Take(staging, blob); err != nil {
				return err
			}
		}
		for record, content := range list.Records {
			if err := files.Write(store.RecordPath(record), content, 0o644); err != nil {
				return err
			}
		}
		return nil
	})
}

func unpack(ctx context.Context, staging *cache.Cache, bundle io.Reader) (list index, err error) {
	var guard inflate.Guard
	decoder, err := zstd.NewReader(guard.Input(bundle), zstd.WithDecoderMaxWindow(64<<20), zstd.WithDecoderMaxMemory(64<<20))
	if err != nil {
		return list, err
	}
	defer decoder.Close()
	plain := guard.Output(ctx, decoder)
	arrived := 0
	err = cache.EachEntry(plain, func(header *tar.Header, content io.Reader) (err error) {
		if err := inflate.RefuseHoles(header); err != nil {
			return err
		}
		if list.FormatVersion == 0 {
			list, err = readIndex(header, content)
			return err
		}
		if arrived == len(list.Blobs) || header.Name != blobFolder+list.Blobs[arrived].SHA256 || header.Size != list.Blobs[arrived].Size {
			return fmt.Errorf("its index does not list %q there", header.Name)
		}
		blob, err := staging.PutReader(content)
		if err == nil && blob != list.Blobs[arrived] {
			err = fmt.Errorf("%s does not match its checksum", header.Name)
		}
		arrived++
		return err
	})
	if err == nil {
		// The checksum that covers the index comes at the very end.
		_, err = io.Copy(io.Discard, io.LimitReader(plain, maxIndexBytes))
	}
	if err == nil && (list.FormatVersion == 0 || arrived < len(list.Blobs)) {
		err = io.ErrUnexpectedEOF
	}
	return list, err
}

func readIndex(header *tar.Header, content io.Reader) (list index, err error) {
	if header.Name != indexName || header.Size > maxIndexBytes {
		return list, errors.New("it does not begin with an index of at most 4 MiB")
	}
	if err := json.NewDecoder(content).Decode(&list); err != nil {
		return list, fmt.Errorf("reading its index: %w", err)
	}
	if list.FormatVersion != formatVersion {
		return list, fmt.Errorf("it has format %d, and this devk reads format %d", list.FormatVersion, formatVersion)
	}
	if len(list.Records)+len(list.Blobs) > maxIndexItems {
		return list, reason.ArchiveLimit.New("The archive has more than {limit} entries", "limit", strconv.Itoa(maxIndexItems))
	}
	place := regexp.MustCompile(`^(kits|images|memos|preload)/\w[\w.+-]{0,200}\.json$`)
	for record := range list.Records {
		if !place.MatchString(record) {
			return list, fmt.Errorf("%q is not a place in the cache", record)
		}
	}
	return list, nil
}
