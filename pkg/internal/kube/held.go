package kube

import (
	"cmp"
	"context"
	"slices"

	"github.com/cenkalti/backoff/v4"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	claims = "persistentvolumeclaims"
	// maxOwners bounds a chain such as operator's object, StatefulSet, claim. Owners can form a loop.
	maxOwners = 6
)

// Held lists the data that would go with the objects at some paths: claims and volumes, and the
// Secrets, ConfigMaps and custom objects in a namespace or of a definition. Of those last, it
// leaves out what a controller owns and what is among written, since both can be made again.
func (c *Client) Held(ctx context.Context, paths, written []string) ([]Identity, error) {
	going, replaceable := identities(paths), identities(written)
	if len(going) == 0 {
		return nil, nil
	}
	held, err := c.heldClaims(ctx, going)
	if err != nil {
		return nil, err
	}
	for id := range going {
		if id.Group == "" && id.Resource == "persistentvolumes" {
			held = append(held, id)
		}
		collections, err := c.collectionsIn(ctx, id)
		if err != nil {
			return nil, err
		}
		for _, collection := range collections {
			list, err := c.listOnceReady(ctx, collection)
			if ignoreNotFound(err) != nil {
				return nil, err
			}
			for _, item := range list.Items {
				inside := IdentityOf(collection + "/x")
				if inside.Namespace, inside.Name = item.Namespace, item.Name; !replaceable[inside] &&
					len(item.OwnerReferences) == 0 && item.Name != "kube-root-ca.crt" {
					held = append(held, inside)
				}
			}
		}
	}
	slices.SortFunc(held, func(a, b Identity) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(held), nil
}

// listOnceReady outlasts the moment for which the API server turns away the first request for the objects of a definition.
func (c *Client) listOnceReady(ctx context.Context, collection string) (list metav1.PartialObjectMetadataList, err error) {
	err = Retry(ctx, func() error {
		if list, err = Get[metav1.PartialObjectMetadataList](ctx, c, collection); overloaded(err) {
			return err
		}
		return backoff.Permanent(err)
	})
	return list, err
}

func identities(paths []string) map[Identity]bool {
	all := map[Identity]bool{}
	for _, path := range paths {
		all[IdentityOf(path)] = true
	}
	return all
}

// heldClaims finds the volume claims that are being deleted, directly or along with their namespace or an owner.
func (c *Client) heldClaims(ctx context.Context, going map[Identity]bool) (held []Identity, err error) {
	all, err := Get[corev1.PersistentVolumeClaimList](ctx, c, "/api/v1/"+claims)
	locator := c.Locator()
	for _, claim := range all.Items {
		if claim.Spec.VolumeName == "" {
			continue
		}
		id := Identity{Resource: claims, Namespace: claim.Namespace, Name: claim.Name}
		goes := going[id] || going[Identity{Resource: "namespaces", Name: claim.Namespace}]
		if !goes {
			if goes, err = locator.ownedBy(ctx, claim.ObjectMeta, going, maxOwners); err != nil {
				return nil, err
			}
		}
		if goes {
			held = append(held, id)
		}
	}
	return held, err
}

func (l Locator) ownedBy(ctx context.Context, object metav1.ObjectMeta, going map[Identity]bool, depth int) (bool, error) {
	for _, reference := range object.OwnerReferences {
		// A pod's own claim is scratch space.
		if reference.Kind == "Pod" || depth == 0 {
			continue
		}
		path, err := l.Find(ctx,
			Object{APIVersion: reference.APIVersion, Kind: reference.Kind, Namespace: object.Namespace, Name: reference.Name})
		if err != nil {
			return false, err
		} else if path == "" {
			continue
		}
		id := IdentityOf(path)
		if going[id] || going[id.Definition()] {
			return true, nil
		}
		owner, err := Get[metav1.PartialObjectMetadata](ctx, l.client, path)
		if ignoreNotFound(err) != nil {
			return false, err
		}
		if owned, err := l.ownedBy(ctx, owner.ObjectMeta, going, depth-1); owned || err != nil {
			return owned, err
		}
	}
	return false, nil
}

const definitions = "apiextensions.k8s.io"

// Definition is the CustomResourceDefinition that the object's kind has, if that is a custom one.
func (id Identity) Definition() Identity {
	return Identity{Group: definitions, Resource: "customresourcedefinitions", Name: id.Resource + "." + id.Group}
}

// collectionsIn lists the API collections that are emptied when an object is deleted.
func (c *Client) collectionsIn(ctx context.Context, id Identity) (collections []string, err error) {
	type definition struct {
		Spec struct {
			Group    string
			Names    struct{ Plural string }
			Versions []struct {
				Name   string
				Served bool
			}
		}
	}
	// collection is empty for a definition that serves no version.
	collection := func(d definition, scope string) []string {
		for _, version := range d.Spec.Versions {
			if version.Served {
				return []string{"/apis/" + d.Spec.Group + "/" + version.Name + scope + "/" + d.Spec.Names.Plural}
			}
		}
		return nil
	}
	const all = "/apis/" + definitions + "/v1/customresourcedefinitions"
	switch {
	case id.Group == definitions:
		found, err := Get[definition](ctx, c, all+"/"+id.Name)
		return collection(found, ""), ignoreNotFound(err)
	case id.Group == "" && id.Resource == "namespaces":
		scope := "/namespaces/" + id.Name
		collections = []string{"/api/v1" + scope + "/secrets", "/api/v1" + scope + "/configmaps"}
		found, err := Get[struct{ Items []definition }](ctx, c, all)
		for _, custom := range found.Items {
			collections = append(collections, collection(custom, scope)...)
		}
		return collections, err
	default:
		return nil, nil
	}
}
