package drivers

import (
	"math/rand"
	"testing"
	"testing/quick"
)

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
