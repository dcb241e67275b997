package config

import (
	"errors"
	"reflect"
	"strings"

	"devk/pkg/internal/report/reason"
)

// Values are settings as they are typed, by the name of their flag.
type Values map[string][]string

// Last returns the value that counts of a setting that takes one.
func (v Values) Last(flag string) (value string, given bool) {
	if len(v[flag]) == 0 {
		return "", false
	}
	return v[flag][len(v[flag])-1], true
}

// Setting is one thing that can be said of a cluster.
type Setting struct {
	Flag, Short string
	// Key is its name in a cluster file. One with a dot lies in a mapping, as ssh.user does.
	Key string
	// Field is its name in Cluster. It is empty for a driver's option.
	Field string
	Help  string
	Fixed bool
	Format
}

// Settings lists the fields of Cluster that have a flag.
func Settings() (all []Setting) {
	known := formats()
	for field := range reflect.TypeFor[Cluster]().Fields() {
		if tag := field.Tag; tag.Get("flag") != "" {
			all = append(all, Setting{
				Flag: tag.Get("flag"), Short: tag.Get("short"), Key: tag.Get("key"), Field: field.Name,
				Help: tag.Get("help"), Fixed: tag.Get("fixed") == "true", Format: known[tag.Get("format")],
			})
		}
	}
	return all
}

func (s Setting) in(c *Cluster) reflect.Value { return reflect.ValueOf(c).Elem().FieldByName(s.Field) }

func (s Setting) set(c *Cluster, values []string) error {
	parsed, err := s.parse(values)
	if err == nil {
		s.in(c).Set(parsed)
	}
	return Invalid(s.Flag, err)
}

// Parse reads settings as they were typed. A flag that it does not know is taken for a driver's option.
func Parse(values Values) (Cluster, error) {
	c := Cluster{DriverOptions: map[string]string{}}
	for flag := range values {
		if value, given := values.Last(flag); given {
			c.DriverOptions[flag] = value
		}
	}
	for _, setting := range Settings() {
		delete(c.DriverOptions, setting.Flag)
		plain, edits, err := setting.splitEdits(values[setting.Flag])
		if c.Edits = append(c.Edits, edits...); err == nil && len(plain) > 0 {
			err = setting.set(&c, plain)
		}
		if err != nil {
			return Cluster{}, err
		}
	}
	return c, nil
}

// Values returns the settings that are given, in the form that Parse reads. It leaves Edits out.
func (c Cluster) Values() Values {
	values := Values{}
	for flag, value := range c.DriverOptions {
		values[flag] = []string{value}
	}
	for _, setting := range Settings() {
		if field := setting.in(&c); !field.IsNil() {
			// An empty value stands for an empty list.
			if values[setting.Flag] = setting.show(field); len(values[setting.Flag]) == 0 {
				values[setting.Flag] = []string{""}
			}
		}
	}
	return values
}

// Invalid gives a parser's error a reason that names the flag, unless it is nil or has a reason.
func Invalid(flag string, err error) error {
	if _, known := errors.AsType[*reason.Error](err); known || err == nil {
		return err
	}
	return reason.Usage.New("--{flag} is not valid", "flag", flag).Because(err).WithFix("See what it takes with: devk start --help")
}

// SplitList returns the items of values that may each hold several, with commas between them.
func SplitList(values []string) (items []string) {
	for _, value := range values {
		for item := range strings.SplitSeq(value, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
	}
	return items
}
