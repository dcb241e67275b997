package addons

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/report/reason"
)

const definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/"

// servedVersion is one of the versions in a CustomResourceDefinition.
type servedVersion struct {
	Name   string
	Served bool
}

// dropForeignDefinitions leaves out the definitions that somebody else has installed, as a service mesh does with Gateway API's.
// The addon then works with those, and neither changes nor removes them.
func dropForeignDefinitions(
	ctx context.Context, client *kube.Client, addon Addon, own record, objects []kube.Object,
) ([]kube.Object, error) {
	if addon.sharedVersion == "" {
		return objects, nil
	}
	var kept []kube.Object
	for _, object := range objects {
		path := definitions + object.Name
		if object.Kind != "CustomResourceDefinition" || slices.Contains(own.paths, path) {
			kept = append(kept, object)
			continue
		}
		theirs, err := kube.Get[struct {
			Spec struct{ Versions []servedVersion }
		}](ctx, client, path)
		switch {
		case apierrors.IsNotFound(err):
			kept = append(kept, object)
		case err != nil:
			return nil, err
		case !slices.Contains(theirs.Spec.Versions, servedVersion{addon.sharedVersion, true}):
			return nil, reason.AddonFailed.New("The cluster has its own {definition}, which is too old for the addon {name}",
				"definition", object.Name, "name", addon.Name).
				WithFix("Upgrade those definitions to {version}, or delete them. To do without: devk addons disable {name}",
					"version", addon.published.Version, "name", addon.Name)
		}
	}
	return kept, nil
}
