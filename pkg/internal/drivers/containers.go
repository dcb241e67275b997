package drivers

import (
	"devk/pkg/driver"
	"devk/pkg/internal/drivers/container"
)

func containers() []Entry {
	var entries []Entry
	for _, engine := range []container.Engine{container.Docker(), container.Podman()} {
		entries = append(entries, Entry{
			Name: engine.Program,
			New:  func(config Config) driver.Driver { return container.New(engine, config.Store) },
		})
	}
	return entries
}
