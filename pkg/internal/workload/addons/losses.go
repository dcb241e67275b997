package addons

import (
	"context"
	"slices"

	"devk/pkg/internal/kube"
)

// without drops the objects that are among others too, under whichever version of their API.
func without(paths, others []string) []string {
	known := map[kube.Identity]bool{}
	for _, path := range others {
		known[kube.IdentityOf(path)] = true
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return known[kube.IdentityOf(path)] })
}

// Installed reports whether the cluster has a record of the addon.
func (i Installer) Installed(ctx context.Context, addon Addon) (bool, error) {
	installed, err := i.load(ctx, addon)
	return len(installed.paths) > 0 || installed.digest != "", err
}

// Losses lists the data that enabling or disabling the addon would destroy without having been asked to.
func (i Installer) Losses(ctx context.Context, addon Addon, enable bool) ([]kube.Identity, error) {
	installed, err := i.load(ctx, addon)
	switch {
	case err != nil || len(installed.paths) == 0:
		return nil, err
	case !enable:
		return i.heldOfOthers(ctx, installed)
	case !addon.IsFolder():
		return nil, nil
	}
	objects, err := readFolder(addon.Name)
	if err != nil {
		return nil, err
	}
	return i.heldByLeavers(ctx, installed, objects)
}

// heldByLeavers lists the data that would go with the installed objects that are no longer wanted.
func (i Installer) heldByLeavers(ctx context.Context, installed record, wanted []kube.Object) ([]kube.Identity, error) {
	if len(installed.paths) == 0 {
		return nil, nil
	}
	var staying []string
	locator := i.Client.Locator()
	for _, object := range wanted {
		path, err := locator.Find(ctx, object)
		if err != nil {
			return nil, err
		}
		staying = append(staying, path)
	}
	return i.Client.Held(ctx, without(installed.paths, staying), installed.paths)
}

// heldOfOthers leaves out the addon's own claims and volumes, which whoever disables it has asked to remove.
func (i Installer) heldOfOthers(ctx context.Context, installed record) ([]kube.Identity, error) {
	held, err := i.Client.Held(ctx, installed.paths, installed.paths)
	return slices.DeleteFunc(held, func(id kube.Identity) bool {
		return slices.ContainsFunc(installed.paths, func(path string) bool { return kube.IdentityOf(path) == id })
	}), err
}

func (i Installer) allow(held []kube.Identity, err error) error {
	if err != nil || len(held) == 0 {
		return err
	}
	return i.Allow(held)
}
