package addons

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"devk/pkg/internal/artifact/ociimage"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/node/provision"
	"devk/pkg/internal/workload/images"
)

// Records is the collection that has each installed addon's record.
const Records = "/api/v1/namespaces/kube-system/configmaps"

// Installer acts on one running cluster.
type Installer struct {
	Facts  Facts
	Client *kube.Client
	Nodes  images.Nodes
	// Allow is asked before data goes with objects that are removed, and refuses with an error.
	Allow func(held []kube.Identity) error
}

// record is kept in the cluster, so that it is right after a restore, and so that
// an addon can be removed when its manifests have changed or gone.
type record struct {
	// digest is empty until all the objects have been applied.
	digest string
	paths  []string
}

func (i Installer) load(ctx context.Context, addon Addon) (record, error) {
	saved, err := kube.Get[corev1.ConfigMap](ctx, i.Client, Records+"/"+addon.RecordName())
	if apierrors.IsNotFound(err) {
		err = nil
	}
	return record{saved.Data["digest"], strings.FieldsFunc(saved.Data["objects"], func(r rune) bool { return r == '\n' })}, err
}

func (i Installer) store(ctx context.Context, addon Addon, r record) error {
	body, err := json.Marshal(corev1.ConfigMap{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: metav1.ObjectMeta{Name: addon.RecordName()},
		Data: map[string]string{"addon": addon.Name, "digest": r.digest, "objects": strings.Join(r.paths, "\n")},
	})
	if err != nil {
		return err
	}
	return i.Client.Apply(ctx, Records+"/"+addon.RecordName(), body)
}

// Install brings the addon up to date. Unless it is told to insist, it leaves alone
// what it installed before, along with the user's edits. loaded says that the nodes have the images.
func (i Installer) Install(ctx context.Context, addon Addon, cached []ociimage.Image, loaded, insist bool) error {
	if err := i.checkKernel(ctx, addon); err != nil {
		return err
	}
	if err := i.prepareNode(ctx, addon, true); err != nil {
		return err
	}
	var names []string
	for _, image := range cached {
		names = append(names, image.Name)
	}
	objects, err := addon.objects(i.Facts, names)
	if err != nil || len(objects)+len(cached) == 0 {
		return err
	}
	sum := sha256.New()
	for _, object := range objects {
		sum.Write(object.JSON)
	}
	digest := fmt.Sprintf("%x", sum.Sum(nil))
	old, err := i.load(ctx, addon)
	if err != nil || old.digest == digest && !insist {
		return err
	}
	if err := i.allow(i.heldByLeavers(ctx, old, objects)); err != nil {
		return err
	}
	if len(cached) > 0 && !loaded {
		if _, err := i.Nodes.Load(ctx, images.FromCache(cached...), ""); err != nil {
			return err
		}
	}
	paths, err := i.apply(ctx, addon, objects, old.paths)
	stale := without(old.paths, paths)
	if err == nil {
		err = i.remove(ctx, stale)
	}
	if err != nil {
		// What was made can then still be disabled.
		_ = i.store(ctx, addon, record{paths: append(stale, paths...)})
		return err
	}
	return i.store(ctx, addon, record{digest, paths})
}

// apply returns the paths of the objects that are the addon's. One that was
// there before a user's addon is changed as asked, but is never removed with it.
func (i Installer) apply(ctx context.Context, addon Addon, objects []kube.Object, owned []string) (paths []string, err error) {
	locator := i.Client.Locator()
	for _, object := range objects {
		path, err := locator.Path(ctx, object)
		if err != nil {
			return paths, err
		}
		foreign := false
		if addon.IsFolder() && len(without([]string{path}, owned)) > 0 {
			if foreign, err = i.Client.Exists(ctx, path); err != nil {
				return paths, err
			}
		}
		if err := i.Client.Apply(ctx, path, object.JSON); err != nil {
			return paths, err
		}
		if !foreign {
			paths = append(paths, path)
		}
	}
	return paths, nil
}

func (i Installer) prepareNode(ctx context.Context, addon Addon, enabled bool) error {
	var changes []provision.Change
	if addon.onNode != nil {
		changes = addon.onNode(i.Facts, enabled)
	}
	script := addon.leftovers
	if enabled {
		script = ""
	}
	if len(changes) == 0 && script == "" {
		return nil
	}
	for _, runner := range i.Nodes.Runners {
		if _, err := provision.Apply(ctx, runner, script, changes...); err != nil || !addon.everyNode {
			return err
		}
	}
	return nil
}

// Await returns when the addon's workloads are ready and it answers.
func (i Installer) Await(ctx context.Context, addon Addon) error {
	installed, err := i.load(ctx, addon)
	if err != nil {
		return err
	}
	for _, path := range installed.paths {
		if err := i.Client.AwaitRollout(ctx, path); err != nil {
			return err
		}
	}
	if addon.probe == "" {
		return nil
	}
	// A request for a pod that has gone is never answered, so each try has a limit. That grows, for a slow host.
	patience := time.Second
	return kube.Retry(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		defer func() {
			if ctx.Err() != nil {
				patience += patience / 2
			}
		}()
		answer, err := i.Client.Request(http.MethodGet, addon.probe).DoRaw(ctx)
		if err == nil && !bytes.Contains(answer, []byte(addon.probeWants)) {
			err = fmt.Errorf("%s has nothing yet", addon.probe)
		}
		return err
	})
}

// Uninstall returns when the addon's objects are gone. Data in folders on the node stays.
func (i Installer) Uninstall(ctx context.Context, addon Addon) error {
	installed, err := i.load(ctx, addon)
	if err == nil {
		err = i.allow(i.heldOfOthers(ctx, installed))
	}
	if err == nil {
		err = i.remove(ctx, installed.paths)
	}
	if err == nil {
		err = i.prepareNode(ctx, addon, false)
	}
	if err != nil {
		return err
	}
	return i.Client.Delete(ctx, Records+"/"+addon.RecordName())
}

func (i Installer) remove(ctx context.Context, paths []string) error {
	for _, path := range slices.Backward(paths) {
		if err := i.Client.Delete(ctx, path); err != nil {
			return err
		}
	}
	return nil
}
