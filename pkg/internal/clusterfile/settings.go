package clusterfile

import (
	"slices"
	"sort"
	"strconv"

	"devk/pkg/internal/drivers"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/reason"
)

// setting is a value for a flag of `devk start`, and the line that it came from.
type setting struct {
	flag, value string
	line        int
}

func (r *reader) set(flag, value string, line int) (err error) {
	if flag == "driver" {
		_, err = drivers.Find(value)
	} else {
		_, err = driverOption(flag, value)
	}
	r.settings = append(r.settings, setting{flag, value, line})
	if err != nil {
		return err
	}
	return r.checkCount()
}

func (r *reader) checkCount() error {
	if len(r.settings)+len(r.arguments) <= maxSettings {
		return nil
	}
	return reason.Usage.New("The file has more than {limit} settings and different arguments", "limit", strconv.Itoa(maxSettings)).
		WithFix("Remove some of them.")
}

// driverOption parses a value as its flag would, if that is a driver's.
func driverOption(flag, value string) (string, error) {
	options := drivers.Options()
	i := slices.IndexFunc(options, func(option drivers.Option) bool { return option.Name == flag })
	if i < 0 {
		return value, nil
	}
	parsed, err := options[i].Parse(value)
	if err != nil {
		return "", profile.Invalid(flag, err)
	}
	return parsed, nil
}

func valuesOf(settings []setting) profile.Values {
	values := profile.Values{}
	for _, s := range settings {
		values[s.flag] = append(values[s.flag], s.value)
	}
	return values
}

// judge has the flags' own parsers check the settings. They know no lines, and
// some faults take two settings, so the line is the first by which the fault is there.
func (r *reader) judge(settings []setting) error {
	verdict := func(settings []setting) error {
		_, err := profile.DefaultSpec().With(valuesOf(settings))
		return err
	}
	fault := verdict(settings)
	if fault == nil {
		return nil
	}
	culprit := sort.Search(len(settings)-1, func(i int) bool {
		err := verdict(settings[:i+1])
		return err != nil && err.Error() == fault.Error()
	})
	return r.at(settings[culprit].line, fault)
}
