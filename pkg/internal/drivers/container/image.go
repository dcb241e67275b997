package container

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"devk/deploy"
	"devk/pkg/driver"
	"devk/pkg/internal/hostcmd"
)

const (
	nodeRepository = "localhost/devk/node"
	// privilegedLabel records whether --privileged works on the engine that built the image.
	privilegedLabel = "devk.privileged"
	scripts         = "/usr/local/lib/devk/"
)

func imageName(kit driver.Kit) string { return nodeRepository + ":" + kit.ID() }

// privilegeFlags stands in for --privileged where the engine itself lacks
// CAP_SYS_RESOURCE and yet would ask for it, as older Docker does in CI sandboxes.
func privilegeFlags(privileged bool) []string {
	if privileged {
		return []string{"--privileged"}
	}
	return []string{
		"--cap-add=ALL", "--cap-drop=SYS_RESOURCE", "--device-cgroup-rule=a *:* rwm",
		"--security-opt=seccomp=unconfined", "--security-opt=apparmor=unconfined", "--security-opt=systempaths=unconfined",
	}
}

func (d *Driver) image(ctx context.Context, kit driver.Kit) (inspected, bool, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	name := imageName(kit)
	if image, ok := d.images[name]; ok {
		return image, true, nil
	}
	image, found, err := d.inspect(ctx, "image", name)
	if found {
		d.images[name] = image
	}
	return image, found, err
}

// HasImage implements driver.Driver.
func (d *Driver) HasImage(ctx context.Context, kit driver.Kit) (bool, error) {
	_, found, err := d.image(ctx, kit)
	return found, err
}

// BuildImage imports the kit's root file system, unpacks Kubernetes' images in a
// container of it that has no network, and commits that.
func (d *Driver) BuildImage(ctx context.Context, kit driver.Kit) error {
	overlay, err := fs.Sub(deploy.Files, "container")
	if err != nil {
		return err
	}
	// The name is the same after a crash, and differs between caches that share the engine.
	builder := fmt.Sprintf("devk-builder-%.4x", sha256.Sum256([]byte(d.store.Dir+kit.ID())))
	base := nodeRepository + ":" + builder
	cleanUp := func() {
		_ = d.remove(context.WithoutCancel(ctx), "container", builder)
		_ = d.remove(context.WithoutCancel(ctx), "image", base)
	}
	cleanUp()
	defer cleanUp()

	if err := d.feed(ctx, func(out io.Writer) error { return kit.WriteRoot(out, overlay) }, "import", "-", base); err != nil {
		return err
	}
	run := slices.Concat([]string{"run", "--name=" + builder, "--network=none", "--pull=never"}, d.engine.runFlags)
	err = d.run(ctx, slices.Concat(run, privilegeFlags(true), []string{"--rm", base, "/bin/true"})...)
	privileged := !says(err, "unable to apply caps")
	if err != nil && privileged {
		return err
	}
	if err := d.remove(ctx, "container", builder); err != nil && !says(err, "already in progress") {
		return err
	}
	bake := slices.Concat(run, privilegeFlags(privileged), []string{"--interactive", "--env=PATH=" + nodePath, base, scripts + "container-bake"})
	if err := d.feed(ctx, kit.WriteImages, bake...); err != nil {
		return err
	}
	return d.run(ctx, "commit", "--change=LABEL "+privilegedLabel+"="+strconv.FormatBool(privileged), builder, imageName(kit))
}

func (d *Driver) feed(ctx context.Context, input func(io.Writer) error, args ...string) error {
	return hostcmd.Feed(input, func(stdin io.Reader) error {
		command := d.command(args...)
		command.Stdin = stdin
		_, err := command.Output(ctx, d.store.Log)
		return d.explain(err)
	})
}

// RemoveImages implements driver.Driver.
func (d *Driver) RemoveImages(ctx context.Context) error {
	names, err := d.output(ctx, "image", "ls", "--format={{.Repository}}:{{.Tag}}", nodeRepository)
	for name := range strings.FieldsSeq(names) {
		if failure := d.remove(ctx, "image", name); !says(failure, "is using", "in use", "used by") {
			err = errors.Join(err, failure)
		}
	}
	return err
}
