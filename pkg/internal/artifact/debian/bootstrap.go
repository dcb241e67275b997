// Package debian gets root file systems and packages from Debian.
package debian

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/hostcmd"
)

// Suite is the release that nodes run. Its successor's systemd refuses cgroup v1.
const Suite = "bookworm"

// Variant is how much of Debian to take besides the named packages.
type Variant string

// The variants that devk uses.
const (
	// System is a minimal installed system, with apt.
	System Variant = "minbase"
	// FilesOnly is just the files of the packages and of what they depend on.
	FilesOnly Variant = "extract"
)

// Bootstrap returns a root file system as a tar archive, made by mmdebstrap only once.
func Bootstrap(ctx context.Context, store *cache.Cache, variant Variant, arch string, packages ...string) (cache.Blob, error) {
	list := strings.Join(packages, ",")
	set, err := store.Memo(ctx, fmt.Sprintf("Debian %s %s %s %s", Suite, variant, arch, list), func() (cache.Set, error) {
		var root cache.Blob
		err := store.Report.Step("debian", msg.New("Fetching {packages} from Debian", "packages", list), func() error {
			return store.InScratch(func(dir string) error {
				output := filepath.Join(dir, "root.tar")
				args := []string{
					"mmdebstrap", "--variant=" + string(variant), "--architectures=" + arch, "--include=" + list,
					// Mirrors that are snapshots serve indexes past their date.
					`--aptopt=Acquire::Check-Valid-Until "false"`,
					"--dpkgopt=path-exclude=/usr/share/man/*", "--dpkgopt=path-exclude=/usr/share/locale/*",
				}
				if variant == System {
					// Otherwise /usr is merged by a package that brings all of Perl.
					args = append(args, "--hook-dir=/usr/share/mmdebstrap/hooks/merged-usr")
				}
				_, err := hostcmd.Command{Args: append(args, Suite, output)}.Output(ctx, store.Log)
				if err == nil {
					root, err = store.Adopt(output)
				}
				return err
			})
		})
		return cache.Set{"root": root}, reason.KitBuild.Wrap(err, "Could not fetch {packages} from Debian", "packages", list)
	})
	return set["root"], err
}
