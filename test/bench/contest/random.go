package contest

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// RandomFile writes a file that does not compress, and that no cache has seen.
func RandomFile(dir, name string, megabytes int64) error {
	file, err := os.Create(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, rand.Reader, megabytes*1e6)
	return errors.Join(err, file.Close())
}
