package share

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/pkg/sftp"
)

// folder answers SFTP requests. os.Root keeps paths and links from leading out of it.
type folder struct {
	root     *os.Root
	readOnly bool
}

func local(path string) string { return filepath.Join(".", filepath.FromSlash(path)) }

func (f folder) Fileread(r *sftp.Request) (io.ReaderAt, error) { return f.root.Open(local(r.Filepath)) }

func (f folder) Filewrite(r *sftp.Request) (io.WriterAt, error) { return f.OpenFile(r) }

func (f folder) OpenFile(r *sftp.Request) (sftp.WriterAtReaderAt, error) {
	if f.readOnly {
		return nil, sftp.ErrSSHFxPermissionDenied
	}
	// Appending is left to the node's kernel, which sends offsets.
	asked, flags := r.Pflags(), os.O_WRONLY
	if asked.Read {
		flags = os.O_RDWR
	}
	for flag, set := range map[int]bool{os.O_CREATE: asked.Creat, os.O_TRUNC: asked.Trunc, os.O_EXCL: asked.Excl} {
		if set {
			flags |= flag
		}
	}
	return f.root.OpenFile(local(r.Filepath), flags, 0o666)
}

func (f folder) Filecmd(r *sftp.Request) error {
	if f.readOnly {
		return sftp.ErrSSHFxPermissionDenied
	}
	switch name := local(r.Filepath); r.Method {
	case "Setstat":
		return f.setAttributes(name, r.AttrFlags(), r.Attributes())
	case "Rename":
		return f.root.Rename(name, local(r.Target))
	case "Remove", "Rmdir":
		return f.root.Remove(name)
	case "Mkdir":
		return f.root.Mkdir(name, 0o777)
	case "Link":
		return f.root.Link(name, local(r.Target))
	case "Symlink":
		return f.root.Symlink(r.Filepath, local(r.Target))
	default:
		return sftp.ErrSSHFxOpUnsupported
	}
}

// setAttributes ignores owners: files stay those of the user who shares them.
func (f folder) setAttributes(name string, set sftp.FileAttrFlags, to *sftp.FileStat) (err error) {
	if set.Size {
		file, err := f.root.OpenFile(name, os.O_WRONLY, 0)
		if err == nil {
			err = errors.Join(file.Truncate(int64(to.Size)), file.Close())
		}
		if err != nil {
			return err
		}
	}
	if set.Permissions {
		err = f.root.Chmod(name, to.FileMode().Perm())
	}
	if set.Acmodtime && err == nil {
		err = f.root.Chtimes(name, time.Unix(int64(to.Atime), 0), time.Unix(int64(to.Mtime), 0))
	}
	return err
}

func (f folder) Filelist(r *sftp.Request) (sftp.ListerAt, error) {
	if r.Method == "Stat" {
		info, err := f.root.Stat(local(r.Filepath))
		return listing{info}, err
	}
	entries, err := fs.ReadDir(f.root.FS(), filepath.ToSlash(local(r.Filepath)))
	var all listing
	for _, entry := range entries {
		// A file that has just gone is left out.
		if info, err := entry.Info(); err == nil {
			all = append(all, info)
		}
	}
	return all, err
}

func (f folder) Lstat(r *sftp.Request) (sftp.ListerAt, error) {
	info, err := f.root.Lstat(local(r.Filepath))
	return listing{info}, err
}

func (f folder) Readlink(path string) (string, error) { return f.root.Readlink(local(path)) }

type listing []fs.FileInfo

func (l listing) ListAt(page []fs.FileInfo, offset int64) (int, error) {
	n := copy(page, l[min(offset, int64(len(l))):])
	if n < len(page) {
		return n, io.EOF
	}
	return n, nil
}
