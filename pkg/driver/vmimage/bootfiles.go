package vmimage

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"devk/pkg/internal/artifact/cache"
)

// Bus is how a machine's disks are attached.
type Bus int

// The buses that the initramfs has drivers for.
const (
	VirtioBlock Bus = iota
	VirtioSCSI
)

// modules are loaded before the root disk is mounted.
func (b Bus) modules() []string {
	if b == VirtioSCSI {
		return []string{"virtio_pci", "virtio_scsi", "sd_mod", "virtio_net", "crc32c_generic", "ext4"}
	}
	return []string{"virtio_pci", "virtio_blk", "virtio_net", "crc32c_generic", "ext4"}
}

func (b Bus) listFile() string { return fmt.Sprintf("modules/bus%d", b) }

func earlyModules() []string { return slices.Concat(VirtioBlock.modules(), VirtioSCSI.modules()) }

// sortBootFiles picks the kernel, its modules, BusyBox and the boot loader out of
// the files of the boot packages.
func sortBootFiles(store *cache.Cache, each func(visitor) error) (cache.Set, error) {
	parts, modules := cache.Set{}, map[string][]byte{}
	var busybox []byte
	archived, err := store.Put(func(out io.Writer) error {
		archive := tar.NewWriter(out)
		err := each(func(header *tar.Header, content io.Reader) (err error) {
			name := strings.TrimPrefix(path.Clean("/"+header.Name), "/usr")
			switch {
			case header.Typeflag != tar.TypeReg:
			case strings.HasPrefix(name, "/boot/vmlinuz-"):
				parts[kernelPart], err = store.PutReader(content)
			case strings.HasPrefix(name, "/lib/systemd/boot/efi/systemd-boot"):
				parts[loaderPart], err = store.PutReader(content)
			case name == "/bin/busybox":
				busybox, err = io.ReadAll(content)
			case strings.HasPrefix(name, "/lib/modules/"):
				var data []byte
				if data, err = io.ReadAll(content); err != nil {
					return err
				}
				if module, ok := strings.CutSuffix(path.Base(name), ".ko"); ok {
					modules[moduleName(module)] = data
				}
				if err = archive.WriteHeader(&tar.Header{Name: "usr" + name, Mode: 0o644, Size: header.Size}); err == nil {
					_, err = archive.Write(data)
				}
			}
			return err
		})
		return errors.Join(err, archive.Close())
	})
	if err != nil {
		return nil, fmt.Errorf("unpacking the kernel: %w", err)
	}
	if len(parts) != 2 || busybox == nil || len(modules) == 0 {
		return nil, errors.New("the packages from Debian lack the kernel, its modules, BusyBox or the boot loader")
	}
	parts[modulesPart] = archived
	parts[earlyPart], err = store.Put(func(out io.Writer) error { return writeEarly(out, busybox, modules) })
	return parts, err
}

// writeEarly writes the part of the initramfs that all machines share.
func writeEarly(out io.Writer, busybox []byte, modules map[string][]byte) error {
	entries := map[string]entry{"bin/busybox": {busybox, 0o755}}
	for _, bus := range []Bus{VirtioBlock, VirtioSCSI} {
		order, err := loadOrder(bus.modules(), modules, dependencies)
		if err != nil {
			return err
		}
		entries[bus.listFile()] = text(strings.Join(order, "\n"))
		for _, name := range order {
			entries["modules/"+name+".ko"] = entry{modules[name], 0o644}
		}
	}
	return writeCPIO(out, entries)
}

// loadOrder puts each module after those it needs. One without a file is built in.
func loadOrder(wanted []string, modules map[string][]byte, needs func([]byte) ([]string, error)) ([]string, error) {
	var order []string
	seen := map[string]bool{}
	var add func(names []string) error
	add = func(names []string) error {
		for _, name := range names {
			if seen[name] || modules[name] == nil {
				continue
			}
			seen[name] = true
			first, err := needs(modules[name])
			if err != nil {
				return fmt.Errorf("reading the kernel module %s: %w", name, err)
			}
			if err := add(first); err != nil {
				return err
			}
			order = append(order, name)
		}
		return nil
	}
	err := add(wanted)
	return order, err
}

func dependencies(module []byte) ([]string, error) {
	file, err := elf.NewFile(bytes.NewReader(module))
	if err != nil {
		return nil, err
	}
	section := file.Section(".modinfo")
	if section == nil {
		return nil, errors.New("it has no .modinfo section")
	}
	info, err := section.Data()
	for field := range strings.SplitSeq(string(info), "\x00") {
		if list, ok := strings.CutPrefix(field, "depends="); ok && list != "" {
			return strings.Split(moduleName(list), ","), err
		}
	}
	return nil, err
}

// moduleName spells a name as the kernel does, to which - and _ are the same.
func moduleName(name string) string { return strings.ReplaceAll(name, "-", "_") }
