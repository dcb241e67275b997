// Package drivers lists the drivers. No other code knows them by name.
package drivers

import (
	"slices"
	"strings"

	"devk/pkg/driver"
	"devk/pkg/internal/cache"
	"devk/pkg/internal/msg"
	"devk/pkg/internal/reason"
	"devk/pkg/internal/suggest"
)

// Entry is a driver that users can name.
type Entry struct {
	Name    string
	Aliases []string
	Options []Option
	// New reaches for nothing, and so cannot fail.
	New func(Config) driver.Driver
}

// Option is a flag of `devk start` that only some drivers take. Drivers may share one.
type Option struct {
	Name    string
	Help    msg.Template
	Default string
	// Parse refuses a bad value, and returns a good one in the form that is saved.
	Parse func(value string) (string, error)
	// Fixed options cannot change once the machine exists.
	Fixed bool
}

// Config is what a driver is made from.
type Config struct {
	// Store is the cache. It also carries the log and the event reporter.
	Store *cache.Cache
	// Options has a value for each of the entry's options.
	Options map[string]string
}

// All lists the drivers, best first.
func All() []Entry {
	return slices.Concat(containers(), virtualMachines(), hosts())
}

// Names lists the drivers' names, best first.
func Names() []string {
	var names []string
	for _, entry := range All() {
		names = append(names, entry.Name)
	}
	return names
}

// Find looks a driver up by name or alias, in any letter case.
func Find(name string) (Entry, error) {
	lower := strings.ToLower(name)
	for _, entry := range All() {
		if entry.Name == lower || slices.Contains(entry.Aliases, lower) {
			return entry, nil
		}
	}
	unknown := reason.DriverUnknown.New("There is no driver named \"{name}\"", "name", name)
	if near := suggest.Nearest(lower, Names()); len(near) > 0 {
		return Entry{}, unknown.WithFix("Did you mean --driver={name}?", "name", near[0])
	}
	return Entry{}, unknown.WithFix("Choose one of: {choices}", "choices", strings.Join(Names(), ", "))
}

// Open makes the driver, with defaults for the options that are left out.
func (e Entry) Open(store *cache.Cache, options map[string]string) driver.Driver {
	config := Config{Store: store, Options: map[string]string{}}
	for _, option := range e.Options {
		config.Options[option.Name] = option.Value(options)
	}
	return e.New(config)
}

// Value is the option's value among those that were saved, or its default.
func (o Option) Value(saved map[string]string) string {
	if value, ok := saved[o.Name]; ok {
		return value
	}
	return o.Default
}

// Options lists the options of all drivers, each once.
func Options() []Option {
	var all []Option
	for _, entry := range All() {
		for _, option := range entry.Options {
			if !slices.ContainsFunc(all, func(listed Option) bool { return listed.Name == option.Name }) {
				all = append(all, option)
			}
		}
	}
	return all
}
