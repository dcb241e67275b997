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
	modes    *folderModes
}

// newServer serves a folder to the node that sends the requests.
func newServer(root *os.Root, readOnly bool, requests io.Reader, answers io.WriteCloser) *sftp.RequestServer {
	files := folder{root: root, readOnly: readOnly, modes: &folderModes{requests: requests, modes: map[string]fs.FileMode{}}}
	return sftp.NewRequestServer(struct {
		io.Reader
		io.WriteCloser
	}{files.modes, answers}, sftp.Handlers{FileGet: files, FilePut: files, FileCmd: files, FileList: files})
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
	attributes := r.Attributes()
	if !asked.Creat || !r.AttrFlags().Permissions || attributes == nil {
		return f.root.OpenFile(local(r.Filepath), flags, 0o666)
	}
	return f.create(local(r.Filepath), flags, allowedMode(attributes, false))
}

// create gives a new file exactly the mode that was asked for. The node has applied the pod's umask to that mode, and
// devk's own umask must not count as well. A file that exists keeps its mode.
func (f folder) create(name string, flags int, mode fs.FileMode) (*os.File, error) {
	file, err := f.root.OpenFile(name, flags|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		return f.root.OpenFile(name, flags, mode)
	} else if err == nil {
		// A file system that has no modes, such as FAT, refuses this and still holds the file.
		_ = file.Chmod(mode)
	}
	return file, err
}

// mkdir is create for a folder, which may also inherit the set-group-ID bit.
func (f folder) mkdir(path string) error {
	mode, asked := f.modes.take(path)
	if !asked {
		return f.root.Mkdir(local(path), 0o777)
	}
	if err := f.root.Mkdir(local(path), mode.Perm()); err != nil {
		return err
	}
	info, err := f.root.Stat(local(path))
	if err == nil {
		_ = f.root.Chmod(local(path), mode|info.Mode()&fs.ModeSetgid)
	}
	return err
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
		return f.mkdir(r.Filepath)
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
	var info fs.FileInfo
	if set.Size || set.Permissions {
		info, err = f.root.Stat(name)
	}
	if set.Size && err == nil {
		err = f.truncate(name, info.Mode(), int64(to.Size))
	}
	if set.Permissions && err == nil {
		err = f.root.Chmod(name, allowedMode(to, info.IsDir()))
	}
	if set.Acmodtime && err == nil {
		err = f.root.Chtimes(name, time.Unix(int64(to.Atime), 0), time.Unix(int64(to.Mtime), 0))
	}
	return err
}

// truncate also works on a file that was created read-only. The node may still have it open for writing, as cp does
// with a sparse file, but the library names it only by its path.
func (f folder) truncate(name string, mode fs.FileMode, size int64) error {
	const ownerWrites = 0o200
	if mode&ownerWrites == 0 && f.root.Chmod(name, mode|ownerWrites) == nil {
		defer func() { _ = f.root.Chmod(name, mode) }()
	}
	file, err := f.root.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Truncate(size), file.Close())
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
