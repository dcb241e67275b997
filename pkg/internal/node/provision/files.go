package provision

import (
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/shell"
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
		return nil, reason.Usage.New("{path} cannot be copied to the nodes", "path", dir).
			Because(err).WithFix("Keep only small files there, and share others with --mount-string.")
	}
	return found, nil
}

//go:embed own_hosts.sh
var ownHostsScript string

// CopyFiles writes files anew each time, since they may have been changed or lost on the node.
// An engine mounts three files into a container. Those cannot be replaced, and are written in place.
func CopyFiles(files []File) Change {
	change := Change{Name: "files", Inputs: rand.Text()}
	for _, file := range files {
		// An editor on Windows leaves marks in a file that the C library would take for parts of names.
		text := strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(file.Data, "\ufeff"), "\r", ""))
		write := shell.Vars("text", text) + `printf '%s\n' "$text" >` + file.Path + "\n"
		switch file.Path {
		case "/etc/hosts":
			// The user's names are added to the file, since the node cannot do without its own.
			names := service("own-hosts", "The user's names in the hosts file", "",
				shell.Vars("names", text)+withoutComments(shell.Blocks()+ownHostsScript))
			change.Files = append(change.Files, names.Files...)
			change.Script += names.Script + "\nbash /etc/devk/own-hosts\n"
		case "/etc/resolv.conf":
			// The file that pods inherit was made from the node's at boot.
			change.Script += "systemctl start devk-pods\n" + write + "/usr/local/lib/devk/pod-resolver\n"
		case "/etc/hostname":
			change.Script += write
		default:
			change.Files = append(change.Files, file)
		}
	}
	return change
}
