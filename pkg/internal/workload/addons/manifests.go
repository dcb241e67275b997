package addons

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/report/reason"
)

// objects returns what the addon consists of, given the name of each of its images.
func (a Addon) objects(facts Facts, images []string) ([]kube.Object, error) {
	if a.IsFolder() {
		return readFolder(a.Name)
	}
	if a.manifest == "" {
		return nil, nil
	}
	var text bytes.Buffer
	manifest, err := template.New(a.manifest).Parse(embeddedFile(a.manifest))
	if err == nil {
		err = manifest.Execute(&text, struct {
			Facts
			Images []string
		}{facts, images})
	}
	if err != nil {
		return nil, fmt.Errorf("rendering %s: %w", a.manifest, err)
	}
	return parse(text.Bytes())
}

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
		return nil, reason.Usage.New("{path} is not a folder of manifests", "path", folder).Because(err).
			WithFix("Give each object an apiVersion, a kind and a name, in files that end in .yaml, .yml or .json.")
	}
	// Other objects live in these, or are of their kinds.
	rank := map[string]int{"Namespace": -2, "CustomResourceDefinition": -1}
	slices.SortStableFunc(objects, func(a, b kube.Object) int { return rank[a.Kind] - rank[b.Kind] })
	return objects, nil
}

func parse(text []byte) (objects []kube.Object, err error) {
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(bytes.TrimPrefix(text, []byte("\ufeff")))))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err == nil {
			document, err = yaml.YAMLToJSONStrict(document)
		}
		if err == nil && string(document) != "null" {
			objects, err = appendObject(objects, document)
		}
		if err != nil {
			return nil, err
		}
	}
}

func appendObject(objects []kube.Object, document []byte) (_ []kube.Object, err error) {
	var head struct {
		APIVersion, Kind string
		Metadata         struct{ Name, Namespace string }
		Items            []json.RawMessage
	}
	if err := json.Unmarshal(document, &head); err != nil {
		return nil, errors.New("a document is not a Kubernetes object")
	}
	if head.Kind == "List" {
		for _, item := range head.Items {
			if objects, err = appendObject(objects, item); err != nil {
				return nil, err
			}
		}
		return objects, nil
	}
	if head.APIVersion == "" || head.Kind == "" || head.Metadata.Name == "" {
		return nil, errors.New("an object lacks its apiVersion, kind or name")
	}
	return append(objects, kube.Object{APIVersion: head.APIVersion, Kind: head.Kind, Namespace: head.Metadata.Namespace, Name: head.Metadata.Name, JSON: document}), nil
}
