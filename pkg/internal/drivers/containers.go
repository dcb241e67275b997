package drivers

import (
	"devk/pkg/driver"
	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/drivers/container"
)

func containers() []driver.Definition {
	var entries []driver.Definition
	for _, engine := range []container.Engine{container.Docker(), container.Podman()} {
		entries = append(entries, driver.Definition{
			Name: engine.Program,
			New:  func(config driver.Config) driver.Driver { return container.New(engine, cache.Of(config)) },
		})
	}
	return entries
}
