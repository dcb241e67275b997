package drivers

import (
	"math/rand"
	"testing"
	"testing/quick"

	"devk/pkg/internal/reason"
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

func TestWhatVMOptionsSaveParsesToItself(t *testing.T) {
	property := func(seed []uint8) bool {
		value := ""
		for _, b := range seed[:len(seed)%6] {
			value += []string{"0", "1", "5", "9", "g", "M", ".", " ", "-", "tcg"}[b%10]
		}
		for _, option := range virtualMachines()[0].Options {
			for _, text := range []string{value, option.Default} {
				saved, err := option.Parse(text)
				if again, _ := option.Parse(saved); err == nil && again != saved || text == option.Default && saved != text {
					return false
				}
			}
		}
		return true
	}
	if err := quick.Check(property, &quick.Config{MaxCount: 300, Rand: rand.New(rand.NewSource(1))}); err != nil {
		t.Error(err)
	}
}
