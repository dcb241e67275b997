package live

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"devk/pkg/driver"
	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/report/reason"
)

// OpenDriver gives the cluster its driver, which goes to the profile's location if it has one.
func (c *Cluster) OpenDriver(definition driver.Definition, store *cache.Cache) {
	c.Driver = store.Open(definition, c.Profile.DriverOptions)
	if c.locator, _ = c.Driver.(driver.Locator); c.locator != nil && c.Profile.Location != nil {
		c.Driver = c.locator.At(*c.Profile.Location)
	}
}

// Locate makes sure that the driver speaks to the provider that has the nodes, so that a
// node which it does not find there is really gone. It updates the profile, and does not save it.
func (c *Cluster) Locate(ctx context.Context) error {
	if c.locator == nil {
		return nil
	}
	saved := c.Profile.Location
	var unanswered error
	if saved != nil {
		var held bool
		if held, unanswered = c.holds(ctx, *saved); held {
			return nil
		}
	}
	current, err := c.locator.Current(ctx)
	if err != nil {
		return cmp.Or(unanswered, err)
	}
	tried, candidates := []driver.Location{}, []driver.Location{current}
	if saved != nil {
		tried = append(tried, *saved)
	} else {
		candidates = append(candidates, c.locator.Known(ctx)...)
	}
	for i, candidate := range candidates {
		if slices.ContainsFunc(tried, func(other driver.Location) bool { return maps.Equal(other.Variables, candidate.Variables) }) {
			continue
		}
		tried = append(tried, candidate)
		held, err := c.holds(ctx, candidate)
		if saved == nil && i == 0 {
			unanswered = err
		}
		if !held {
			continue
		}
		host, err := c.locator.At(candidate).Probe(ctx)
		if err != nil {
			return err
		}
		// While the saved provider is silent, only the same one at a new address can stand in for it.
		if saved == nil || unanswered == nil || host.ID == saved.ID {
			c.moveTo(candidate, host.ID)
			return nil
		}
	}
	return c.foundNowhere(ctx, current, unanswered)
}

// IsHere reports whether the nodes are where a new cluster's would go.
func (c *Cluster) IsHere(ctx context.Context) bool {
	if c.locator == nil || c.Profile.Location == nil {
		return true
	}
	current, err := c.locator.Current(ctx)
	return err == nil && maps.Equal(current.Variables, c.Profile.Location.Variables)
}

func (c *Cluster) holds(ctx context.Context, location driver.Location) (bool, error) {
	locator, _ := c.locator.At(location).(driver.Locator)
	return locator.Holds(ctx, c.Identity())
}

func (c *Cluster) moveTo(location driver.Location, id string) {
	location.ID = id
	c.Profile.Location, c.Driver = &location, c.locator.At(location)
}

// foundNowhere is nil if the nodes are known not to exist.
func (c *Cluster) foundNowhere(ctx context.Context, current driver.Location, unanswered error) error {
	p, saved := c.Profile, c.Profile.Location
	pairs := []string{"name", p.Name, "driver", p.Driver, "location", describeLocation(*cmp.Or(saved, &current))}
	switch {
	case !p.Network.IsValid() && ctx.Err() == nil:
		// No machine was ever made, so the profile is free to go where the environment points.
		p.Location, c.Driver = nil, c.locator.At(current)
		return nil
	case unanswered != nil && saved != nil && !maps.Equal(saved.Variables, current.Variables) && ctx.Err() == nil:
		return reason.Of(unanswered).WithFix("The cluster {name} is on {driver} at {location}. Start that, or give the cluster up with: devk delete --force -p {name}", pairs...)
	case unanswered != nil:
		return unanswered
	case saved == nil:
		return reason.Elsewhere.New("The nodes of {name} are not on {driver} at {location}", pairs...)
	}
	host, err := c.Driver.Probe(ctx)
	if err == nil && host.ID != saved.ID {
		return reason.Elsewhere.New("The {driver} at {location} is not the one that {name} was created on", pairs...)
	}
	return err
}

func describeLocation(location driver.Location) string {
	var variables []string
	for name, value := range Redacted(location).Variables {
		variables = append(variables, name+"="+value)
	}
	slices.Sort(variables)
	return cmp.Or(strings.Join(variables, " "), "localhost")
}

// Redacted returns a location without the passwords that its URLs may have.
func Redacted(location driver.Location) driver.Location {
	location.Variables = maps.Clone(location.Variables)
	for name, value := range location.Variables {
		if strings.Contains(value, "://") {
			location.Variables[name] = cache.Redact(value)
		}
	}
	return location
}

// learnLocation is locate for a command that holds no lock, and does nothing once the profile has a location.
func (c *Cluster) learnLocation(ctx context.Context) error {
	c.locating.Do(func() {
		if c.Profile.Location != nil {
			return
		}
		if c.lost = c.Locate(ctx); c.Profile.Location == nil {
			return
		}
		// If another command has the lock, that one saves the location.
		brief, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
		defer cancel()
		unlock, err := c.Env.Profiles.Lock(brief, c.Profile.Name, nil)
		if err != nil {
			return
		}
		defer unlock()
		if now, err := c.Env.Profiles.Load(c.Profile.Name); err == nil && now.Location == nil {
			now.Location = c.Profile.Location
			c.Env.Log.Debug("saved the location", "error", c.Env.Profiles.Save(now))
		}
	})
	return c.lost
}

// RecordLocation ties the profile to the provider that has just described its host.
func (c *Cluster) RecordLocation(ctx context.Context, host driver.Host) error {
	locator, locates := c.Driver.(driver.Locator)
	if !locates {
		return nil
	}
	location, err := locator.Current(ctx)
	c.moveTo(location, host.ID)
	return err
}
