package drivers

import (
	"strconv"
	"strings"

	"devk/pkg/driver"
	"devk/pkg/internal/drivers/hypervisor"
	"devk/pkg/internal/drivers/kvm2"
	"devk/pkg/internal/drivers/qemu"
	"devk/pkg/internal/drivers/virtualbox"
	"devk/pkg/internal/reason"
	"devk/pkg/internal/size"
	"devk/pkg/internal/vmimage"
)

const (
	diskSizeOption   = "disk-size"
	extraDisksOption = "extra-disks"
	accelOption      = "accel"
	uriOption        = "kvm-qemu-uri"
	networkOption    = "kvm-network"

	emulation     = "tcg"
	maxExtraDisks = 8
)

func virtualMachines() []Entry {
	diskSize := Option{Name: diskSizeOption, Help: "size of a virtual machine's disk, such as 40g", Default: "20000", Parse: parseDiskSize, Fixed: true}
	extraDisks := Option{Name: extraDisksOption, Help: "number of empty disks of that size to add to a virtual machine", Default: "0", Parse: parseExtraDisks, Fixed: true}
	accel := Option{Name: accelOption, Help: "auto for hardware virtualisation, or tcg to emulate, which is slow", Default: "auto", Parse: parseAccel}
	return []Entry{
		{
			Name: "kvm2", Aliases: []string{"kvm"},
			Options: []Option{
				diskSize, extraDisks, accel,
				{Name: uriOption, Help: "libvirt daemon to connect to", Default: kvm2.DefaultURI, Parse: kvm2.ParseURI, Fixed: true},
				{Name: networkOption, Help: "libvirt network for outbound traffic, in place of the cluster's own", Parse: parseText, Fixed: true},
			},
			New: func(config Config) driver.Driver {
				return kvm2.Driver{Settings: vmSettings(config), URI: config.Options[uriOption], Uplink: config.Options[networkOption]}
			},
		},
		{
			Name: "qemu", Aliases: []string{"qemu2"}, Options: []Option{diskSize, extraDisks, accel},
			New: func(config Config) driver.Driver { return qemu.Driver{Settings: vmSettings(config)} },
		},
		{
			Name: "virtualbox", Options: []Option{diskSize, extraDisks},
			New: func(config Config) driver.Driver { return virtualbox.New(vmSettings(config)) },
		},
	}
}

// vmSettings reads values that have passed their option's Parse.
func vmSettings(config Config) hypervisor.Settings {
	settings := hypervisor.Settings{Store: config.Store, Emulate: config.Options[accelOption] == emulation}
	settings.DiskMiB, _ = strconv.Atoi(config.Options[diskSizeOption])
	settings.ExtraDisks, _ = strconv.Atoi(config.Options[extraDisksOption])
	return settings
}

func parseDiskSize(value string) (string, error) {
	mebibytes, err := size.ParseMiB(value)
	if err != nil || mebibytes > vmimage.MaxMiB {
		return "", reason.Usage.New("--disk-size cannot be \"{value}\"", "value", value).WithFix("Pass a size from 4g to 1t.")
	}
	if mebibytes < vmimage.BaseMiB {
		return "", reason.DiskFull.New("A disk of {size} MiB is too small for a node", "size", strconv.Itoa(mebibytes)).
			WithFix("Pass --disk-size=4g or more. A number with no unit is MiB.")
	}
	return strconv.Itoa(mebibytes), nil
}

func parseExtraDisks(value string) (string, error) {
	count, err := strconv.Atoi(strings.TrimSpace(value))
	if err != nil || count < 0 || count > maxExtraDisks {
		return "", reason.Usage.New("--extra-disks cannot be \"{value}\"", "value", value).
			WithFix("Pass a number from 0 to {limit}.", "limit", strconv.Itoa(maxExtraDisks))
	}
	return strconv.Itoa(count), nil
}

func parseAccel(value string) (string, error) {
	if lower := strings.ToLower(strings.TrimSpace(value)); lower == "auto" || lower == emulation {
		return lower, nil
	}
	return "", reason.Usage.New("--accel cannot be \"{value}\"", "value", value).WithFix("Pass auto, which takes KVM or HVF, or tcg.")
}

func parseText(value string) (string, error) { return strings.TrimSpace(value), nil }
