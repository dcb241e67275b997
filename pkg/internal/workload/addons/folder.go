package addons

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/report/reason"
)

func readFolder(folder string) (objects []kube.Object, err error) {
	// The walk takes a lone file too, and the final dot has it follow a link to a folder.
	root := folder
	if info, err := os.Stat(folder); err == nil && info.IsDir() {
		root += string(filepath.Separator) + "."
	}
	err = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))) {
			return err
		}
		text, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		found, err := parse(text)
		if err != nil {
			return fmt.Errorf("%s: %w", entry.Name(), err)
		}
		objects = append(objects, found...)
		return nil
	})
	if err != nil || len(objects) == 0 {
		return nil, notManifests(folder, err)
	}
	return groundworkFirst(objects), nil
}

// notManifests explains a path that cannot be read as an addon, with advice that fits what is there.
func notManifests(path string, cause error) error {
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(path, name))
		return err == nil
	}
	stem := strings.TrimSuffix(path, ".tgz")
	source, rendered := shellescape.Quote(path), shellescape.Quote(stem+".rendered.yaml")
	enable := " > " + rendered + " && devk addons enable " + rendered
	switch {
	case has("Chart.yaml") || stem != path && has(""):
		return reason.Usage.New("{path} is a Helm chart, and an addon is made of plain manifests", "path", path).
			WithFix("Run: {command}", "command", "helm template addon "+source+" --include-crds --skip-tests"+enable)
	case has("kustomization.yaml") || has("kustomization.yml"):
		return reason.Usage.New("{path} is a kustomization, and an addon is made of plain manifests", "path", path).
			WithFix("Run: {command}", "command", "devk kubectl -- kustomize "+source+enable)
	}
	invalid := reason.Usage.New("{path} is not a folder of manifests", "path", path).Because(cause)
	if errors.Is(cause, fs.ErrNotExist) {
		return invalid.WithFix("Check the path. A chart in a repository is no addon: install that with Helm.")
	}
	return invalid.WithFix("Give each object an apiVersion, a kind and a name, in files that end in .yaml, .yml or .json.")
}

// FolderImages lists the images that the containers in a user's addon name, in whichever kind of object they are.
func (a Addon) FolderImages() ([]string, error) {
	objects, err := readFolder(a.Name)
	var names []string
	for _, object := range objects {
		names = appendImages(names, object.JSON)
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), err
}

func appendImages(names []string, value json.RawMessage) []string {
	var items []json.RawMessage
	if json.Unmarshal(value, &items) == nil {
		for _, item := range items {
			names = appendImages(names, item)
		}
		return names
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(value, &fields) != nil {
		return names
	}
	for key, field := range fields {
		var containers []struct{ Image string }
		if key != "containers" && key != "initContainers" || json.Unmarshal(field, &containers) != nil {
			names = appendImages(names, field)
		}
		for _, container := range containers {
			if container.Image != "" {
				names = append(names, container.Image)
			}
		}
	}
	return names
}
