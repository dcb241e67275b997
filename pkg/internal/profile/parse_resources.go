package profile

import (
	"strconv"
	"strings"

	"devk/pkg/driver"
	"devk/pkg/internal/reason"
	"devk/pkg/internal/size"
)

// MinMemoryMiB is what the control plane needs with a little room for pods.
const MinMemoryMiB = 1024

func parseKeyword(text string) (Amount, bool) {
	amount, ok := map[string]Amount{"max": Max, "no-limit": NoLimit}[strings.ToLower(text)]
	return amount, ok
}

func parseCPUs(text string) (Amount, error) {
	if amount, ok := parseKeyword(text); ok {
		return amount, nil
	}
	cpus, err := strconv.Atoi(text)
	if err != nil || cpus < 1 {
		return 0, reason.Usage.New("--cpus={value} is not a number of CPUs", "value", text).WithFix("Pass a whole number from 1 up, max or no-limit.")
	}
	return Amount(cpus), nil
}

func parseMemory(text string) (Amount, error) {
	if amount, ok := parseKeyword(text); ok {
		return amount, nil
	}
	mebibytes, err := size.ParseMiB(text)
	if err != nil {
		return 0, reason.Usage.New("--memory={value} is not an amount of memory", "value", text).WithFix("Pass a size such as 4096 or 4g, or max or no-limit.")
	}
	if mebibytes >= MinMemoryMiB {
		return Amount(mebibytes), nil
	}
	tooLittle := reason.TooLittleMemory.New("--memory={value} is {size} MiB, and a node needs {minimum} MiB",
		"value", text, "size", strconv.Itoa(mebibytes), "minimum", strconv.Itoa(MinMemoryMiB))
	if number, err := strconv.ParseFloat(text, 64); err == nil && number >= 1 && number < 256 {
		return 0, tooLittle.WithFix("Did you mean --memory={value}g?", "value", text)
	}
	return 0, tooLittle.WithFix("Pass --memory=2g or more.")
}

// Fit turns the spec's amounts into numbers for a host, and refuses what the host lacks.
func (s Spec) Fit(host driver.Host, traits driver.Traits) (Spec, error) {
	defaultCPUs, defaultMemory := NoLimit, NoLimit
	maxMemory := Amount(host.MemoryMiB)
	if !traits.SharesKernel {
		defaultCPUs, defaultMemory = Amount(min(2, host.CPUs)), min(max(maxMemory/4, 2048), 6000)
		// A VM takes its memory for good, so the host keeps some.
		maxMemory = max(MinMemoryMiB, maxMemory-1024)
		if s.CPUs == NoLimit {
			s.CPUs = Max
		}
		if s.MemoryMiB == NoLimit {
			s.MemoryMiB = Max
		}
	}
	s.CPUs, s.MemoryMiB = s.CPUs.resolve(defaultCPUs, Amount(host.CPUs)), s.MemoryMiB.resolve(defaultMemory, maxMemory)
	if int(s.CPUs) > host.CPUs {
		return s, reason.TooFewCPUs.New("{wanted} CPUs were asked for, and {driver} has {has}",
			"wanted", strconv.Itoa(int(s.CPUs)), "driver", s.Driver, "has", strconv.Itoa(host.CPUs))
	}
	if needed := max(int(s.MemoryMiB), MinMemoryMiB); needed > host.MemoryMiB {
		return s, reason.TooLittleMemory.New("The node needs {wanted} MiB of memory, and {driver} has {has} MiB",
			"wanted", strconv.Itoa(needed), "driver", s.Driver, "has", strconv.Itoa(host.MemoryMiB))
	}
	return s, nil
}

func (a Amount) resolve(unset, most Amount) Amount {
	switch a {
	case Unset:
		return unset
	case Max:
		return most
	default:
		return a
	}
}
