package hypervisor

import (
	"testing"

	"devk/pkg/internal/report/reason"
)

func TestVMOptions(t *testing.T) {
	for _, row := range []struct {
		parse       func(string) (string, error)
		value, want string
		refusal     reason.ID
	}{
		{parseDiskSize, "20000mb", "20000", ""}, {parseDiskSize, "40G", "40960", ""},
		{parseDiskSize, "40", "", reason.DiskFull}, {parseDiskSize, "2t", "", reason.Usage}, {parseDiskSize, "-1", "", reason.Usage},
		{parseExtraDisks, " 02", "2", ""}, {parseExtraDisks, "9", "", reason.Usage}, {parseExtraDisks, "-1", "", reason.Usage},
		{parseAccel, "TCG", "tcg", ""}, {parseAccel, "fast", "", reason.Usage},
	} {
		if got, err := row.parse(row.value); got != row.want || err != nil && !row.refusal.Is(err) {
			t.Errorf("%q: got %q, %v", row.value, got, err)
		}
	}
}
