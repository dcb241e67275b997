package addons

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"devk/pkg/internal/report/reason"
)

func folderWith(t *testing.T, name, text string) Addon {
	t.Helper()
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return Addon{Name: folder}
}

func TestAdviceFitsWhatIsInTheFolder(t *testing.T) {
	for name, want := range map[string]string{"Chart.yaml": "helm template", "kustomization.yaml": "kustomize",
		"pod.yaml": "an apiVersion"} {
		if err := folderWith(t, name, "name: x").Check(); err == nil || !strings.Contains(reason.Of(err).Fix().String(), want) {
			t.Errorf("%s: got %v, want advice with %q", name, err, want)
		}
	}
}

func TestFolderImages(t *testing.T) {
	got, err := folderWith(t, "x.yaml", `
{apiVersion: batch/v1, kind: CronJob, metadata: {name: a}, spec: {jobTemplate: {spec: {template: {spec: {
  initContainers: [{image: "init:1"}], containers: [{image: "app:1"}, {image: "init:1"}]}}}}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {image: logo.png, containers: "3"}}`).FolderImages()
	if err != nil || strings.Join(got, " ") != "app:1 init:1" {
		t.Errorf("got %v, %v", got, err)
	}
}
