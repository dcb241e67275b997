package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"devk/pkg/driver"
	"devk/pkg/internal/network/openssh"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/files"
)

// record is what the profile's folder holds of a host that devk has changed.
type record struct {
	Login    driver.Login `json:"Login"`
	HostKeys openssh.Pins `json:"HostKeys"`
}

func recordDir(cluster driver.Cluster) string { return filepath.Join(cluster.Dir, "hosts") }

func recordPath(machine driver.Machine) string {
	return filepath.Join(recordDir(machine.Cluster), machine.Name+".json")
}

// readRecords returns them by the node's name.
func readRecords(cluster driver.Cluster) (map[string]record, error) {
	entries, err := os.ReadDir(recordDir(cluster))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("listing the hosts of %s: %w", cluster.Name, err)
	}
	records := map[string]record{}
	for _, entry := range entries {
		name, isRecord := strings.CutSuffix(entry.Name(), ".json")
		if !isRecord || strings.HasPrefix(name, ".") {
			continue
		}
		path := filepath.Join(recordDir(cluster), entry.Name())
		if records[name], err = files.ReadJSON[record](path); err != nil {
			return nil, reason.SSHHostKey.New("The host key that was saved for {address} cannot be read", "address", name).Because(err).
				WithFix("Remove {path}. devk then trusts the key that the host shows next.", "path", path)
		}
	}
	return records, nil
}

// loadPins reads all records at once, since nodes share their bastions.
func (r *remote) loadPins(cluster driver.Cluster) error {
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.pinned[cluster.Dir] {
		return nil
	}
	records, err := readRecords(cluster)
	for _, saved := range records {
		r.client.Pin(saved.HostKeys)
	}
	r.pinned[cluster.Dir] = err == nil
	return err
}

func (r *remote) remember(ctx context.Context, machine driver.Machine) error {
	hop, err := r.hop(ctx, machine)
	if err != nil {
		return err
	}
	return files.WriteJSON(recordPath(machine), record{Login: r.login(machine), HostKeys: r.client.Pins(hop)}, 0o600)
}

func (*remote) forget(machine driver.Machine) error {
	if err := os.Remove(recordPath(machine)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("forgetting the host of %s: %w", machine.Name, err)
	}
	return nil
}

func (*remote) remembered(cluster driver.Cluster) (machines []driver.Machine, err error) {
	records, err := readRecords(cluster)
	for name, saved := range records {
		machines = append(machines, driver.Machine{Cluster: cluster, Name: name, Login: saved.Login})
	}
	return machines, err
}
