package files

import (
	"io/fs"
	"testing"
)

func TestOnlyWindowsTriesARenameAgain(t *testing.T) {
	for system, want := range map[string]int{"windows": 3, "linux": 1} {
		tries := 0
		err := whileBusy(system, func() error {
			if tries++; tries < 3 {
				return fs.ErrPermission
			}
			return nil
		})
		if tries != want || (err == nil) != (want == 3) {
			t.Errorf("%s: %d tries, %v", system, tries, err)
		}
	}
}
