package vmimage

import (
	"errors"
	"fmt"
	"os"
	"path"

	"github.com/diskfs/go-diskfs/backend/file"
	"github.com/diskfs/go-diskfs/filesystem/fat32"
	"github.com/diskfs/go-diskfs/partition/gpt"
)

const (
	sector = 512
	// Firmware takes a file system that is much smaller for FAT16.
	partitionMiB = 96
)

// WriteBootDisk writes a small raw disk from which EFI firmware for amd64 starts
// the kernel. It is for hypervisors that cannot start a kernel themselves.
func (i *Image) WriteBootDisk(target string, initramfs []byte, commandLine string) error {
	kernel, kernelErr := i.Kernel()
	loader, loaderErr := i.read(loaderPart)
	if err := errors.Join(kernelErr, loaderErr); err != nil {
		return err
	}
	if err := writeEFIDisk(target, map[string][]byte{
		"/EFI/BOOT/BOOTX64.EFI":     loader,
		"/loader/entries/devk.conf": []byte("linux /vmlinuz\ninitrd /initrd\noptions " + commandLine + "\n"),
		"/vmlinuz":                  kernel,
		"/initrd":                   initramfs,
	}); err != nil {
		return fmt.Errorf("writing the boot disk: %w", err)
	}
	return nil
}

func writeEFIDisk(target string, contents map[string][]byte) error {
	// The partition table has a MiB at each end.
	const start, size, total = mebibyte, partitionMiB * mebibyte, (partitionMiB + 2) * mebibyte
	disk, err := os.OpenFile(target, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer disk.Close()
	table := gpt.Table{LogicalSectorSize: sector, PhysicalSectorSize: sector, ProtectiveMBR: true, Partitions: []*gpt.Partition{
		{Index: 1, Start: start / sector, End: (start+size)/sector - 1, Size: size, Type: gpt.EFISystemPartition, Name: "devk-boot"},
	}}
	if err := errors.Join(disk.Truncate(total), table.Write(disk, total)); err != nil {
		return err
	}
	system, err := fat32.Create(file.New(disk, false), size, start, sector, "DEVK-BOOT", false)
	if err != nil {
		return err
	}
	for name, data := range contents {
		if dir := path.Dir(name); dir != "/" {
			if err := system.Mkdir(dir); err != nil {
				return err
			}
		}
		out, err := system.OpenFile(name, os.O_CREATE|os.O_RDWR)
		if err != nil {
			return err
		}
		if _, err := out.Write(data); err != nil {
			return err
		}
	}
	return disk.Close()
}
