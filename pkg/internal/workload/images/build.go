package images

import (
	"cmp"
	"context"
	_ "embed"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"devk/pkg/driver"
	"devk/pkg/internal/artifact/ociimage"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/hostcmd"
	"devk/pkg/internal/sys/shell"
	"devk/pkg/internal/workload/filetree"
)

//go:embed buildkit.sh
var buildKitScript string

// Build describes an image to build.
type Build struct {
	// Context is a folder, or for an engine also a URL.
	Context string
	// File is the Dockerfile, if it is not the context's own.
	File string
	Tag  string
	// Options are the builder's flags as KEY=VALUE, and Env its variables.
	Options, Env []string
	// Log takes the builder's output.
	Log io.Writer
}

// Builder returns the first engine that answers.
func (n Nodes) Builder(ctx context.Context, engines []Engine) (Engine, bool) {
	for _, engine := range engines {
		if _, err := engine.ask(ctx, n.Store.Log, "ps", "--quiet"); err == nil {
			return engine, true
		}
	}
	return "", false
}

// BuildOnHost builds with an engine, and loads the result.
func (n Nodes) BuildOnHost(ctx context.Context, engine Engine, build Build) (Loaded, error) {
	args := []string{"build", "--tag=" + build.Tag}
	if build.File != "" {
		args = append(args, "--file="+build.File)
	}
	for _, option := range build.Options {
		args = append(args, "--"+option)
	}
	command := exec.CommandContext(ctx, string(engine), append(args, "--", build.Context)...)
	if os.Getenv("DOCKER_DEFAULT_PLATFORM") != "" {
		build.Env = append([]string{"DOCKER_DEFAULT_PLATFORM=linux/" + n.Arch}, build.Env...)
	}
	command.Env, command.Stdout, command.Stderr, command.WaitDelay = append(os.Environ(), build.Env...), build.Log, build.Log, time.Second
	if err := command.Run(); err != nil {
		return Loaded{}, reason.ImageBuild.Wrap(err, "Could not build {image}", "image", build.Tag)
	}
	return n.Load(ctx, FromEngines([]Engine{engine}, build.Tag, nil), "")
}

// BuildInNodes builds on every node, with the programs of a BuildKit image.
func (n Nodes) BuildInNodes(ctx context.Context, buildKit ociimage.Image, build Build) (Loaded, error) {
	tag, err := Normalize(build.Tag)
	if err != nil {
		return Loaded{}, err
	}
	file := cmp.Or(build.File, filepath.Join(build.Context, "Dockerfile"))
	dockerfile, err := os.ReadFile(file)
	if err != nil {
		return Loaded{}, reason.ImageBuild.New("Could not read {path}", "path", file).Because(err).WithFix("Check the path.")
	}
	if _, err := n.Load(ctx, FromCache(buildKit), ""); err != nil {
		return Loaded{}, err
	}
	args := slices.Concat([]string{"env"}, build.Env, shell.Args(buildKitScript, buildKit.Name, tag, string(dockerfile)))
	for _, option := range build.Options {
		args = append(args, "--opt="+buildKitOption(option))
	}
	for _, runner := range n.Runners {
		err := hostcmd.Feed(
			func(out io.Writer) error { return filetree.Pack(out, build.Context, "context") },
			func(archive io.Reader) error {
				return runner.Run(ctx, driver.Command{Args: args, Stdin: archive, Stderr: build.Log})
			})
		if err != nil {
			return Loaded{}, reason.ImageBuild.Wrap(err, "Could not build {image}", "image", build.Tag)
		}
	}
	return Loaded{Images: []string{tag}}, n.done(ctx, nil, tag)
}

// buildKitOption turns a flag of `docker build` into an option of the Dockerfile front end.
func buildKitOption(option string) string {
	key, value, _ := strings.Cut(option, "=")
	if key == "build-arg" || key == "label" {
		return key + ":" + value
	}
	return key + "=" + value
}
