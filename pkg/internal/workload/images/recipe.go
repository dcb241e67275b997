package images

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
)

// recipe is a gzipped tar-split file: the bytes of a layer's tar archive, less
// the content of its files. With the files, it gives the archive back exactly.
type recipe []byte

type ingredient struct {
	Type    int
	Name    string
	NameRaw []byte `json:"name_raw"`
	Size    int64
	Payload []byte
}

// rawBytes is the type of an ingredient whose Payload is part of the archive. The others are files.
const rawBytes = 2

func (r recipe) each(visit func(ingredient) error) error {
	plain, err := gzip.NewReader(bytes.NewReader(r))
	if err != nil {
		return fmt.Errorf("reading a layer's tar-split file: %w", err)
	}
	for lines := json.NewDecoder(plain); ; {
		var next ingredient
		if err := lines.Decode(&next); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading a layer's tar-split file: %w", err)
		}
		if err := visit(next); err != nil {
			return err
		}
	}
}

func (r recipe) size() (total int64, err error) {
	err = r.each(func(part ingredient) error {
		if part.Type == rawBytes {
			part.Size = int64(len(part.Payload))
		}
		total += part.Size
		return nil
	})
	return total, err
}

func (r recipe) write(out io.Writer, files *fileStream, folder string) error {
	buffer := make([]byte, 256<<10)
	return r.each(func(part ingredient) error {
		if part.Type == rawBytes {
			_, err := out.Write(part.Payload)
			return err
		}
		if part.Size == 0 {
			return nil
		}
		content, err := files.open(path.Join(folder, cmp.Or(string(part.NameRaw), part.Name)))
		if err == nil {
			_, err = io.CopyBuffer(out, content, buffer)
		}
		return err
	})
}

// fileStream finds files in a tar stream. Layers mostly ask in the stream's own
// order; a file that comes before it is asked for waits on disk.
type fileStream struct {
	entries *tar.Reader
	early   *tarIndex
}

func (s *fileStream) open(name string) (io.Reader, error) {
	for {
		if content, err := s.early.open(name); err == nil {
			return content, nil
		}
		header, err := s.entries.Next()
		if err != nil {
			return nil, fmt.Errorf("looking for %s: %w", name, err)
		}
		if header.Name == name && header.Typeflag == tar.TypeReg {
			return s.entries, nil
		}
		if err := s.early.spool(header, s.entries); err != nil {
			return nil, err
		}
	}
}

func (s *fileStream) readAll(name string) ([]byte, error) {
	content, err := s.open(name)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(content)
}
