package ops

import (
	"context"
	"time"

	"devk/pkg/internal/artifact/ociimage"
	"devk/pkg/internal/live"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/workload/addons"
	"devk/pkg/internal/workload/images"
)

// AddonRequest is one run of `devk addons enable` or `disable`.
type AddonRequest struct {
	Enable bool
	// DeleteData is consent to lose data that goes with the objects that are removed.
	DeleteData bool
	Timeout    time.Duration
}

// SetAddon enables or disables an addon of a running cluster, and returns when that has taken effect.
func SetAddon(ctx context.Context, env live.Env, name string, addon addons.Addon, request AddonRequest) error {
	return env.Locked(ctx, name, func(c *live.Cluster) error {
		client, err := c.Client(ctx)
		if err != nil {
			return err
		}
		release, err := env.Cache("").Hold(ctx)
		if err != nil {
			return err
		}
		defer release()
		opensRegistry := request.Enable && addon.Name == addons.Registry
		if opensRegistry && c.RegistryNeedsForwarding(ctx) {
			if err := c.CheckRegistryPort(ctx); err != nil {
				return err
			}
		}
		var cached []ociimage.Image
		if request.Enable {
			if err := addon.Check(); err != nil {
				return err
			}
			if cached, err = c.FetchAddon(ctx, addon); err != nil {
				return err
			}
		}
		losses, err := live.AddonLosses(ctx, client, addon, request.Enable, c.Profile.EnabledAddons()...)
		if err == nil {
			err = obtainConsent(ctx, env, losses, request.DeleteData)
		}
		if err != nil {
			return err
		}

		ctx, cancel := context.WithTimeout(ctx, request.Timeout)
		defer cancel()
		err = c.WithImagesOf(ctx, c.Profile.NodeNames(), func(nodes images.Nodes) error {
			// Saved first, so that the next start does not undo what a failure left half done.
			c.Profile.SetAddon(addon.Name, request.Enable)
			if err := c.Save(); err != nil {
				return err
			}
			installer := c.Installer(client, nodes)
			installer.Allow = live.Consent{All: request.DeleteData, Listed: losses}.CheckObjects
			if request.Enable {
				return c.EnableStep(ctx, installer, addon, func() error { return installer.Install(ctx, addon, cached, false, true) })
			}
			err := env.Report.Step("addon "+addon.Name, msg.New("Disabling the addon {name}", "name", addon.Name), func() error { return installer.Uninstall(ctx, addon) })
			return reason.AddonFailed.Wrap(err, "Could not remove {name}", "name", addon.Name)
		})
		if err != nil || !opensRegistry {
			return err
		}
		return exposeRegistry(ctx, c, true)
	})
}
