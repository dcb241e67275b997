package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"devk/pkg/cluster"
	"devk/test/bench/contest"
)

// The small input. Each layer has a mebibyte, and each file and object a kibibyte.
const pods, images, layers, objects, files, profiles = 3, 2, 4, 100, 200, 1

// world is the inputs of one size, as files in a folder.
type world struct {
	scale          int
	dir, kindImage string
	cluster        *cluster.Cluster
}

func (w world) file(name string) string { return filepath.Join(w.dir, name) }

func newWorld(ctx context.Context, scale int, kindImage string) (w world, err error) {
	w = world{scale: scale, kindImage: kindImage}
	if w.dir, err = os.MkdirTemp(os.Getenv("LAB"), "inputs-"); err != nil {
		return w, err
	}
	w.cluster, err = cluster.New("devk", cluster.Options{Flags: map[string][]string{"driver": {"docker"}}})
	return w, errors.Join(err, w.writeImages("images.tar", "many", images*scale, 1), w.writeImages("layers.tar", "deep", 1, layers*scale),
		w.writeImages("engine.tar", "engine", 1, layers*scale), w.writeManifests(), w.writeFiles(), w.writeKindConfig(),
		contest.InTurn(ctx, []string{"docker", "load", "--input", w.file("engine.tar")}))
}

// writeImages writes an archive of the images REPOSITORY:0 and up, whose layers are random.
func (w world) writeImages(file, repository string, count, layers int) error {
	all := map[name.Reference]v1.Image{}
	for i := range count {
		tag, invalid := name.NewTag(fmt.Sprintf("%s:%d", repository, i))
		image, err := random.Image(1<<20, int64(layers))
		if err := errors.Join(err, invalid); err != nil {
			return err
		}
		config, err := image.ConfigFile()
		if err != nil {
			return err
		}
		config.OS, config.Architecture = "linux", runtime.GOARCH
		if all[tag], err = mutate.ConfigFile(image, config); err != nil {
			return err
		}
	}
	return tarball.MultiRefWriteToFile(w.file(file), all)
}

func (w world) writeManifests() error {
	var settings, apps strings.Builder
	for i := range objects * w.scale {
		fmt.Fprintf(&settings, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d}, data: {text: %s}}\n",
			i, strings.Repeat("x", 1024))
	}
	for i := range pods * w.scale {
		fmt.Fprintf(&apps, `---
{apiVersion: v1, kind: Service, metadata: {name: p%[1]d}, spec: {type: NodePort, selector: {app: p%[1]d}, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: p%[1]d, labels: {app: p%[1]d}}, spec: {terminationGracePeriodSeconds: 1,
  containers: [{name: app, image: "devk.invalid/toolbox:1", command: [httpd, -f]}]}}
`, i)
	}
	return errors.Join(os.Mkdir(w.file("objects"), 0o755), os.WriteFile(w.file("objects/all.yaml"), []byte(settings.String()), 0o644),
		os.WriteFile(w.file("pods.yaml"), []byte(apps.String()), 0o644))
}

func (w world) writeFiles() error {
	err := errors.Join(os.Mkdir(w.file("files"), 0o755),
		os.WriteFile(w.file("files/Dockerfile"), []byte("FROM scratch\nCOPY . /\n"), 0o644))
	for i := range files * w.scale {
		err = errors.Join(err, os.WriteFile(w.file(fmt.Sprint("files/", i)), fmt.Appendf(nil, "%1024d", i), 0o644))
	}
	return err
}

// writeKindConfig adds the workers to the file that KIND_CONFIG may name.
func (w world) writeKindConfig() (err error) {
	config := []byte("kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n")
	if path := os.Getenv("KIND_CONFIG"); path != "" {
		config, err = os.ReadFile(path)
	}
	nodes := fmt.Appendf(nil, "%s\nnodes:\n- role: control-plane\n%s", config, strings.Repeat("- role: worker\n", w.scale-1))
	return errors.Join(err, os.WriteFile(w.file("kind.yaml"), config, 0o644), os.WriteFile(w.file("kind-nodes.yaml"), nodes, 0o644))
}

// line is a step that runs commands, one after another. In them, @NAME is one of the world's files.
func (w world) line(commands ...string) step {
	return func(ctx context.Context) error {
		for _, command := range commands {
			args := strings.Fields(command)
			for i, arg := range args {
				args[i] = strings.Replace(arg, "@", w.dir+"/", 1)
			}
			if err := contest.InTurn(ctx, args); err != nil {
				return err
			}
		}
		return nil
	}
}

// asking makes a step of a call whose answer is of no interest.
func asking[T any](call func(context.Context) (T, error)) step {
	return func(ctx context.Context) error {
		_, err := call(ctx)
		return err
	}
}

// with makes a step of a call that takes a name.
func with(call func(context.Context, string) error, name string) step {
	return func(ctx context.Context) error { return call(ctx, name) }
}
