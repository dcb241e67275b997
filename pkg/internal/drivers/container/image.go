package container

import (
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"devk/deploy"
	"devk/pkg/driver"
	"devk/pkg/internal/sys/files"
	"devk/pkg/internal/sys/hostcmd"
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
// container of it that has no network, and makes an image of that.
func (d *Driver) BuildImage(ctx context.Context, kit driver.Kit) error {
	overlay, err := fs.Sub(deploy.Files, "container")
	if err != nil {
		return err
	}
	builder, base, lock := d.builder()
	unlock, err := files.Lock(ctx, lock, builder, d.store.Report)
	if err != nil {
		return err
	}
	defer unlock()
	if err := d.removeBuilder(ctx); err != nil {
		return err
	}
	// After an interruption, the next start or delete does this.
	defer func() { _ = d.removeBuilder(ctx) }()

	if err := d.importRoot(ctx, func(out io.Writer) error { return kit.WriteRoot(out, overlay) }, base); err != nil {
		return err
	}
	run := slices.Concat([]string{"run", "--name=" + builder, "--network=none", "--pull=never"}, d.engine.runFlags)
	err = d.run(ctx, slices.Concat(run, privilegeFlags(true), []string{"--rm", base, "/bin/true"})...)
	privileged := !says(err, "unable to apply caps")
	if err != nil && privileged {
		return err
	}
	if err := d.remove(ctx, "container", builder); err != nil {
		return err
	}
	bake := slices.Concat(run, privilegeFlags(privileged), []string{"--interactive", "--env=PATH=" + nodePath, "--volume=" + builder + ":/scratch", base, scripts + "container-bake"})
	if err := d.feed(ctx, kit.WriteImages, bake...); err != nil {
		return err
	}
	label := "--change=LABEL " + privilegedLabel + "=" + strconv.FormatBool(privileged)
	if image, _, err := d.inspect(ctx, "image", base); err != nil {
		return err
	} else if image.Descriptor.MediaType == "" {
		return d.run(ctx, "commit", label, builder, imageName(kit))
	}
	// With the containerd image store, a commit spends most of its time on compressing.
	return d.importRoot(ctx, func(out io.Writer) error {
		export := d.process(ctx, "export", builder)
		export.Stdout = out
		return export.Run()
	}, imageName(kit), label, "--change=ENV PATH="+nodePath)
}

// importRoot wraps the archive in gzip without compressing it, or else the containerd image store would.
func (d *Driver) importRoot(ctx context.Context, write func(io.Writer) error, image string, flags ...string) error {
	return d.feed(ctx, func(out io.Writer) error {
		wrapped, err := gzip.NewWriterLevel(out, gzip.NoCompression)
		if err == nil {
			err = write(wrapped)
		}
		if err != nil {
			// With no end to the stream, the engine takes no part of an archive for the whole.
			return err
		}
		return wrapped.Close()
	}, slices.Concat([]string{"import"}, flags, []string{"-", image})...)
}

// builder names what a build works with. The names are the same after a crash,
// and differ between caches that share the engine.
func (d *Driver) builder() (container, image, lock string) {
	container = fmt.Sprintf("devk-builder-%.4x", sha256.Sum256([]byte(d.store.Dir)))
	return container, nodeRepository + ":" + container, filepath.Join(d.store.Dir, "locks", d.engine.Program+"-builder")
}

func (d *Driver) removeBuilder(ctx context.Context) error {
	container, image, _ := d.builder()
	return errors.Join(d.remove(ctx, "container", container), d.remove(ctx, "volume", container), d.remove(ctx, "image", image))
}

func (d *Driver) removeAbandonedBuilder(ctx context.Context) error {
	container, _, lock := d.builder()
	if files.Holder(lock) == "" {
		return nil
	}
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	unlock, err := files.Lock(brief, lock, container, nil)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil // The build is alive.
	} else if err != nil {
		return err
	}
	defer unlock()
	return d.removeBuilder(ctx)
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
