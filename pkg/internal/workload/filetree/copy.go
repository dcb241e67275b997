package filetree

import (
	"context"
	_ "embed"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"devk/pkg/driver"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/hostcmd"
	"devk/pkg/internal/sys/shell"
)

//go:embed receive.sh
var receiveScript string

//go:embed send.sh
var sendScript string

// ToNode copies a file or folder to a path on a node, or into it if that is a folder or ends in a slash.
func ToNode(ctx context.Context, runner driver.Runner, source, target string) error {
	absolute, err := filepath.Abs(source)
	if err == nil {
		err = hostcmd.Feed(
			func(out io.Writer) error { return Pack(out, absolute, "item") },
			func(archive io.Reader) error {
				return shell.Pipe(ctx, runner, archive, nil, shell.Args(receiveScript, target, filepath.Base(absolute))...)
			})
	}
	return reason.Copy.Wrap(err, "Could not copy {path}", "path", source)
}

// FromNode is ToNode the other way round.
func FromNode(ctx context.Context, runner driver.Runner, source, target string) error {
	if info, err := os.Stat(target); err == nil && info.IsDir() || strings.HasSuffix(filepath.ToSlash(target), "/") {
		target = filepath.Join(target, path.Base(path.Clean(source)))
	}
	err := hostcmd.Feed(
		func(out io.Writer) error { return shell.Pipe(ctx, runner, nil, out, shell.Args(sendScript, source)...) },
		func(archive io.Reader) error {
			if err := Unpack(archive, target); err != nil {
				return err
			}
			// tar pads its output.
			_, err := io.Copy(io.Discard, archive)
			return err
		})
	return reason.Copy.Wrap(err, "Could not copy {path}", "path", source)
}
