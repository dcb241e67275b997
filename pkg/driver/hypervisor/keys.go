package hypervisor

import (
	"os"
	"path/filepath"
	"strings"

	"devk/pkg/driver"
	"devk/pkg/driver/vmimage"
	"devk/pkg/internal/network/openssh"
	"devk/pkg/internal/sys/files"
)

func keyFile(cluster driver.Cluster) string {
	// No machine's name has an underscore.
	return filepath.Join(ClusterDir(cluster), "id_ed25519")
}

func hostKeyFile(machine driver.Machine) string { return filepath.Join(Dir(machine), "host_key.pub") }

// NewIdentity gives a machine that is being created a new host key, and pins it.
// A cluster's machines share the key that logs in, so call this inside InTurn.
func (s Settings) NewIdentity(machine driver.Machine, links ...vmimage.Link) (vmimage.Identity, error) {
	identity := vmimage.Identity{Name: machine.Name, IP: machine.IP, DiskMiB: s.DiskMiB, Links: links}
	var err error
	if _, identity.AuthorizedKey, err = openssh.EnsureKey(keyFile(machine.Cluster)); err != nil {
		return identity, err
	}
	private, public, err := openssh.NewKey()
	if err != nil {
		return identity, err
	}
	identity.HostKey = private
	return identity, files.Write(hostKeyFile(machine), public, 0o600)
}

// Access says how to log in to the machine at a host:port. It is nil if the
// machine has outlived its files.
func Access(machine driver.Machine, address string) *driver.SSHAccess {
	hostKey, err := os.ReadFile(hostKeyFile(machine))
	if err != nil {
		return nil
	}
	return &driver.SSHAccess{Address: address, User: "root", KeyFile: keyFile(machine.Cluster), HostKey: strings.TrimSpace(string(hostKey))}
}
