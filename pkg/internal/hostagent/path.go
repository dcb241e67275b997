package hostagent

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// SocketPath returns where a job can have a socket that other programs name in a URL, in a folder that only this user can enter.
// That is the wanted path unless it is too long or odd for that, and always the same for one wanted path.
func SocketPath(wanted string) (string, error) {
	if len(wanted) <= maxSocketPath && !strings.ContainsAny(wanted, "%?#") && !strings.Contains(wanted, "  ") {
		return wanted, os.MkdirAll(filepath.Dir(wanted), 0o700)
	}
	sum := sha256.Sum256([]byte(filepath.Dir(wanted)))
	folder := filepath.Join(sharedTempDir(), fmt.Sprintf("devk-%x", sum[:8]))
	if err := os.Mkdir(folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("making a folder for a socket: %w", err)
	}
	if info, err := os.Lstat(folder); err != nil || !info.IsDir() || !isPrivate(info) {
		return "", fmt.Errorf("%s is not a folder that only this user can enter", folder)
	}
	return filepath.Join(folder, filepath.Base(wanted)), nil
}
