package vmimage

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/cavaliergopher/cpio"

	"devk/deploy"
)

// NetworkIsUp is what a machine prints on its console once it has its addresses.
const NetworkIsUp = "devk: the network is up"

// Identity is what sets one machine apart from others on the same base disk.
// It travels in the machine's initramfs, which is therefore a secret.
type Identity struct {
	Name    string
	IP      netip.Addr
	DiskMiB int
	Links   []Link
	// HostKey is a private key in OpenSSH's format.
	HostKey []byte
	// AuthorizedKey is a line of an authorized_keys file.
	AuthorizedKey []byte
}

// Link is a network interface.
type Link struct {
	MAC net.HardwareAddr
	// Address is left out for DHCP.
	Address netip.Prefix
	// Uplink marks the one link that has the default route and the name server.
	Uplink bool
	// Router and DNS are for an uplink without DHCP.
	Router, DNS netip.Addr
}

// line is the link as vm-network reads it.
func (l Link) line() string {
	fields := []string{l.MAC.String(), "dhcp", "local"}
	if l.Address.IsValid() {
		fields[1] = l.Address.String()
	}
	if l.Uplink {
		fields[2] = "uplink"
	}
	if l.Router.IsValid() {
		fields = append(fields, l.Router.String(), l.DNS.String())
	}
	return strings.Join(fields, " ")
}

// Initramfs returns the initramfs of one machine.
func (i *Image) Initramfs(bus Bus, identity Identity) ([]byte, error) {
	var links []string
	for _, link := range identity.Links {
		links = append(links, link.line())
	}
	return i.initramfs(bus, "", map[string]entry{
		"seed/etc/hostname":                 text(identity.Name),
		"seed/etc/devk/hosts-entry":         text(identity.IP.String() + "\t" + identity.Name),
		"seed/etc/devk/links":               text(strings.Join(links, "\n")),
		"seed/etc/devk/disk-size":           text(fmt.Sprintf("%dM", identity.DiskMiB)),
		"seed/etc/devk/ssh/host_key":        {identity.HostKey, 0o600},
		"seed/etc/devk/ssh/authorized_keys": {identity.AuthorizedKey, 0o600},
	})
}

// initramfs appends an archive to the shared one. The kernel unpacks both.
func (i *Image) initramfs(bus Bus, settings string, entries map[string]entry) ([]byte, error) {
	shared, err := i.read(earlyPart)
	if err != nil {
		return nil, err
	}
	script, err := deploy.Files.ReadFile("vm/usr/local/lib/devk/vm-initramfs")
	if err != nil {
		return nil, err
	}
	entries["init"] = entry{script, 0o755}
	entries["settings"] = text("modules=$(cat /" + bus.listFile() + ") " + settings)
	out := bytes.NewBuffer(shared)
	if err := writeCPIO(out, entries); err != nil {
		return nil, fmt.Errorf("writing the initramfs: %w", err)
	}
	return out.Bytes(), nil
}

type entry struct {
	data []byte
	mode cpio.FileMode
}

func text(lines string) entry { return entry{[]byte(lines + "\n"), 0o644} }

func writeCPIO(out io.Writer, entries map[string]entry) error {
	all := maps.Clone(entries)
	for name := range entries {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			all[dir] = entry{mode: cpio.TypeDir | 0o755}
		}
	}
	archive := cpio.NewWriter(out)
	// In this order a folder comes before what is in it.
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if err := archive.WriteHeader(&cpio.Header{Name: name, Mode: all[name].mode, Size: int64(len(all[name].data))}); err != nil {
			return err
		}
		if _, err := archive.Write(all[name].data); err != nil {
			return err
		}
	}
	return archive.Close()
}
