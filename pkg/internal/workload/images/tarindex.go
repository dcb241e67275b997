package images

import (
	"archive/tar"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"devk/pkg/internal/artifact/cache"
)

// tarIndex gives access by name to the members of a tar archive, which lie in one file.
type tarIndex struct {
	file    *os.File
	members map[string]*io.SectionReader
	links   map[string]string
	// leftOut has the large members of a stream that were not kept.
	leftOut map[string]bool
}

func newTarIndex(file *os.File) *tarIndex {
	return &tarIndex{file: file, members: map[string]*io.SectionReader{}, links: map[string]string{}, leftOut: map[string]bool{}}
}

// withSpool runs work with an empty index that can take members from a stream.
func withSpool(store *cache.Cache, work func(*tarIndex) error) error {
	return store.InScratch(func(dir string) error {
		file, err := os.Create(filepath.Join(dir, "spool"))
		if err != nil {
			return err
		}
		defer file.Close()
		return work(newTarIndex(file))
	})
}

// note records a member whose content begins at the file's present offset.
func (x *tarIndex) note(header *tar.Header) error {
	switch name := path.Clean(header.Name); header.Typeflag {
	case tar.TypeSymlink:
		x.links[name] = path.Join(path.Dir(name), header.Linkname)
	case tar.TypeLink:
		x.links[name] = path.Clean(header.Linkname)
	case tar.TypeReg:
		offset, err := x.file.Seek(0, io.SeekCurrent)
		x.members[name] = io.NewSectionReader(x.file, offset, header.Size)
		return err
	}
	return nil
}

// spool appends a member to the file.
func (x *tarIndex) spool(header *tar.Header, content io.Reader) error {
	if err := x.note(header); err != nil {
		return err
	}
	_, err := io.Copy(x.file, content)
	return err
}

func (x *tarIndex) leaveOut(header *tar.Header) { x.leftOut[path.Clean(header.Name)] = true }

func (x *tarIndex) resolve(name string) string {
	name = path.Clean(name)
	if target, linked := x.links[name]; linked {
		return target
	}
	return name
}

func (x *tarIndex) open(name string) (*io.SectionReader, error) {
	member, found := x.members[x.resolve(name)]
	if !found && x.leftOut[x.resolve(name)] {
		return nil, oversize(name)
	}
	if !found {
		return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	return io.NewSectionReader(member, 0, member.Size()), nil
}
