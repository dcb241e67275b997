package filetree

import (
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"devk/pkg/driver"
	"devk/pkg/internal/hostcmd"
	"devk/pkg/internal/reason"
	"devk/pkg/internal/shell"
)

// The archive's one member is called "item". Arguments: the target, and the name to use inside a folder.
const receiveScript = `target=$1
if [[ -d $target || $target = */ ]]; then target=${target%/}/$2; fi
mkdir -p -- "$(dirname -- "$target")"
work=$(mktemp -d -- "$(dirname -- "$target")/.devk-XXXXXX")
trap 'rm -rf -- "$work"' EXIT
tar -x -C "$work" --no-same-owner
if [[ -d $work/item && -d $target ]]; then cp -a -- "$work/item/." "$target"; else mv -T -- "$work/item" "$target"; fi`

const sendScript = `source=$(realpath -e -- "$1")
tar -c --hard-dereference -C "$(dirname -- "$source")" -- "./$(basename -- "$source")"`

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
