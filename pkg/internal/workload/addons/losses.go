package addons

import (
	"context"
	"slices"

	"devk/pkg/internal/kube"
)

// Losses lists the data that enabling or disabling the addon would destroy without having been asked to.
func (i Installer) Losses(ctx context.Context, addon Addon, enable bool) ([]kube.Identity, error) {
	installed, err := i.load(ctx, addon)
	switch {
	case err != nil || len(installed.paths) == 0:
		return nil, err
	case !enable:
		sorted, err := i.sortLeavers(ctx, addon, installed.paths, nil)
		if err != nil {
			return nil, err
		}
		return i.heldOfOthers(ctx, installed, sorted.going)
	case !addon.IsFolder():
		return nil, nil
	}
	objects, err := readFolder(addon.Name)
	if err != nil {
		return nil, err
	}
	return i.heldByLeavers(ctx, addon, installed, objects)
}

// heldByLeavers lists the data that would go with the installed objects that are no longer wanted.
func (i Installer) heldByLeavers(ctx context.Context, addon Addon, installed record, wanted []kube.Object) ([]kube.Identity, error) {
	if len(installed.paths) == 0 {
		return nil, nil
	}
	staying, err := i.locate(ctx, wanted)
	if err != nil {
		return nil, err
	}
	sorted, err := i.sortLeavers(ctx, addon, installed.paths, staying)
	if err != nil {
		return nil, err
	}
	return i.Client.Held(ctx, sorted.going, installed.paths)
}

// heldOfOthers leaves out the addon's own claims and volumes, which whoever disables it has asked to remove.
func (i Installer) heldOfOthers(ctx context.Context, installed record, going []string) ([]kube.Identity, error) {
	held, err := i.Client.Held(ctx, going, installed.paths)
	return slices.DeleteFunc(held, func(id kube.Identity) bool {
		return slices.ContainsFunc(going, func(path string) bool { return kube.IdentityOf(path) == id })
	}), err
}

func (i Installer) allow(held []kube.Identity, err error) error {
	if err != nil || len(held) == 0 {
		return err
	}
	return i.Allow(held)
}
