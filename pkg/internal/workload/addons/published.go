package addons

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

	"devk/pkg/internal/artifact/extras"
	"devk/pkg/internal/kube"
)

// Published returns the manifests that the addon takes from its makers, if it takes any. They may be
// fetched before there is a cluster, so a chart's values depend on no facts but the families of its addresses.
func (a Addon) Published(dualStack bool) (_ extras.Manifests, takes bool) {
	manifests := a.published
	if a.values != "" {
		manifests.Values = embeddedFile(a.values) + fmt.Sprintf("ipv6: {enabled: %t}\n", dualStack)
	}
	return manifests, len(manifests.Files) > 0
}

// edit is devk's change to one of the makers' objects. Their files are pinned, so a patch may go by places in lists.
type edit struct {
	Kind, Name string
	Drop       bool
	Patch      json.RawMessage
}

// editPublished returns the makers' objects as the addon has them.
func (a Addon) editPublished(published []byte, facts Facts, images []string) ([]kube.Object, error) {
	objects, err := parse(published)
	if err != nil || a.edits == "" {
		return objects, err
	}
	text, err := render(a.edits, facts, images)
	if err != nil {
		return nil, err
	}
	var edits []edit
	if err := yaml.UnmarshalStrict(text, &edits); err != nil {
		return nil, fmt.Errorf("reading %s: %w", a.edits, err)
	}
	for _, change := range edits {
		if objects, err = change.apply(objects); err != nil {
			return nil, fmt.Errorf("editing the %s %s: %w", change.Kind, change.Name, err)
		}
	}
	return objects, nil
}

func (e edit) apply(objects []kube.Object) ([]kube.Object, error) {
	at := slices.IndexFunc(objects, func(object kube.Object) bool { return object.Kind == e.Kind && object.Name == e.Name })
	if at < 0 {
		return nil, errors.New("the manifests lack it")
	}
	if e.Drop {
		return slices.Delete(objects, at, at+1), nil
	}
	patch, err := jsonpatch.DecodePatch(e.Patch)
	if err == nil {
		objects[at].JSON, err = patch.Apply(objects[at].JSON)
	}
	return objects, err
}
