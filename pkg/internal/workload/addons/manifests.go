package addons

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"text/template"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/nodeagent/spec"
)

// objects returns what the addon consists of, given its published manifests and the name of each of its images.
func (a Addon) objects(facts Facts, published []byte, images []string) ([]kube.Object, error) {
	if a.IsFolder() {
		return readFolder(a.Name)
	}
	theirs, err := a.editPublished(published, facts, images)
	if err != nil {
		return nil, err
	}
	own, err := a.ownObjects(facts, images)
	return groundworkFirst(append(theirs, own...)), err
}

func (a Addon) ownObjects(facts Facts, images []string) (objects []kube.Object, _ error) {
	for _, name := range a.manifests {
		text, err := render(name, facts, images)
		if err != nil {
			return nil, err
		}
		more, err := parse(text)
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", name, err)
		}
		objects = append(objects, more...)
	}
	return objects, nil
}

// groundworkFirst moves to the front the objects that others live in, or are of the kinds of.
func groundworkFirst(objects []kube.Object) []kube.Object {
	rank := map[string]int{"Namespace": -2, "CustomResourceDefinition": -1}
	slices.SortStableFunc(objects, func(a, b kube.Object) int { return rank[a.Kind] - rank[b.Kind] })
	return objects
}

// render fills in one of the embedded templates.
func render(name string, facts Facts, images []string) ([]byte, error) {
	var text bytes.Buffer
	parsed, err := template.New(name).Parse(embeddedFile(name))
	if err == nil {
		err = parsed.Execute(&text, struct {
			Facts
			Images                 []string
			Guards, UnguardedLabel string
		}{facts, images, spec.IngressGuards, spec.UnguardedLabel})
	}
	if err != nil {
		return nil, fmt.Errorf("rendering %s: %w", name, err)
	}
	return text.Bytes(), nil
}

// Digest changes with the addon's manifests and with the versions of its images. It needs nothing from the cache.
func (a Addon) Digest() (string, error) {
	var images []string
	for _, image := range a.Images {
		images = append(images, image.Published)
	}
	sum := sha256.New()
	if len(a.published.Files) > 0 {
		_, _ = io.WriteString(sum, a.published.Key()+embeddedFile(a.values)+embeddedFile(a.edits))
	}
	a.edits = ""
	objects, err := a.objects(Facts{Ingress: true, Gateway: true}, nil, images)
	for _, object := range objects {
		sum.Write(object.JSON)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), err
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
	return append(objects, kube.Object{
		APIVersion: head.APIVersion, Kind: head.Kind, Namespace: head.Metadata.Namespace, Name: head.Metadata.Name, JSON: document,
	}), nil
}
