package provision

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"devk/pkg/internal/report/reason"
)

const maxFilesMiB = 64

// ReadFiles reads a folder that stands for a node's root. It need not exist.
func ReadFiles(dir string) (found []File, err error) {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	tree, room := os.DirFS(dir), int64(maxFilesMiB<<20)
	err = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := fs.Stat(tree, name)
		if err != nil {
			return err
		} else if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is neither a file nor a link to one", name)
		}
		if room -= info.Size(); room < 0 {
			return fmt.Errorf("it holds more than %d MiB", maxFilesMiB)
		}
		data, err := fs.ReadFile(tree, name)
		found = append(found, File{Path: "/" + name, Data: string(data), Secret: info.Mode()&0o044 == 0, Program: info.Mode()&0o111 != 0})
		return err
	})
	if err != nil {
		return nil, reason.Usage.New("{path} cannot be copied to the nodes", "path", dir).Because(err).WithFix("Keep only small files there, and share others with --mount-string.")
	}
	return found, nil
}

// CopyFiles writes files anew each time, since they may have been changed or lost on the node.
func CopyFiles(files []File) Change { return Change{Name: "files", Files: files, Inputs: rand.Text()} }
