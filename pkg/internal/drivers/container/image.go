package container

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"devk/pkg/driver"
	"devk/pkg/internal/sys/files"
)

// A node is made of an image, with Debian, and a volume that all nodes share, with the programs and the unpacked
// layers. An engine hashes an image's files and writes them twice, while it only copies those of a volume.
const (
	nodeRepository = "localhost/devk/node"
	// privilegedLabel records whether --privileged works on the engine.
	privilegedLabel = "devk.privileged"
	// sharedLabel names the volume. A node that lacks it has all its files in its image.
	sharedLabel  = "devk.shared"
	sharedFolder = "/usr/share/devk/shared"
	scripts      = "/usr/local/lib/devk/"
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

// labelFlags give a node what the labels of a shared volume, or of the container that it replaces, ask for.
func (d *Driver) labelFlags(model inspected) []string {
	privileged := model.label(privilegedLabel) != "false"
	flags := append(privilegeFlags(privileged), "--label="+privilegedLabel+"="+strconv.FormatBool(privileged))
	if volume := model.label(sharedLabel); volume != "" {
		flags = append(flags, "--label="+sharedLabel+"="+volume, d.volumeFlag(volume, sharedFolder, "ro"))
	}
	return flags
}

func (d *Driver) volumeFlag(volume, folder, mode string) string {
	return "--volume=" + volume + ":" + folder + ":" + mode + d.engine.volumeOptions
}

// sharedVolume finds a kit's volume only together with its image, since an engine prunes the two separately.
func (d *Driver) sharedVolume(ctx context.Context, kit driver.Kit) (inspected, bool, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	name := imageName(kit)
	if volume, ok := d.volumes[name]; ok {
		return volume, true, nil
	}
	image, _, err := d.inspect(ctx, "image", name)
	if image.label(sharedLabel) == "" {
		return inspected{}, false, err
	}
	volume, _, err := d.inspect(ctx, "volume", image.label(sharedLabel))
	// One that the engine made by itself, for a container that named it, is empty and has no label.
	found := volume.label(imageLabel) == name
	if found {
		d.volumes[name] = volume
	}
	return volume, found, err
}

// HasImage implements driver.Driver.
func (d *Driver) HasImage(ctx context.Context, kit driver.Kit) (bool, error) {
	_, found, err := d.sharedVolume(ctx, kit)
	return found, err
}

// BuildImage loads a node's files from the cache. If that lacks them, they are baked first.
func (d *Driver) BuildImage(ctx context.Context, kit driver.Kit) error {
	b := d.builder()
	unlock, err := files.Lock(ctx, b.lock, b.name, d.store.Report)
	if err != nil {
		return err
	}
	defer unlock()
	if err := b.cleanUp(ctx); err != nil {
		return err
	}
	// After an interruption, the next start or delete does this.
	defer func() { _ = b.cleanUp(ctx) }()

	baked, err := b.baked(ctx, kit)
	if err != nil {
		return err
	}
	return b.load(ctx, kit, baked)
}

// RemoveImages implements driver.Driver.
func (d *Driver) RemoveImages(ctx context.Context) error {
	names, err := d.nodeImages(ctx)
	for _, name := range names {
		err = errors.Join(err, d.removeUnused(ctx, "image", name))
	}
	return errors.Join(err, d.removeStrayVolumes(ctx, builderLabel))
}

// nodeImages lists those of every kit, and the builders' drafts.
func (d *Driver) nodeImages(ctx context.Context) ([]string, error) {
	names, err := d.output(ctx, "image", "ls", "--format={{.Repository}}:{{.Tag}}", nodeRepository)
	return strings.Fields(names), err
}

func (d *Driver) removeUnused(ctx context.Context, kind, name string) error {
	if err := d.remove(ctx, kind, name); !says(err, "is using", "in use", "used by") {
		return err
	}
	return nil
}

// removeStrayVolumes removes the volumes with that label which no image names and no container uses.
func (d *Driver) removeStrayVolumes(ctx context.Context, label string) error {
	names, err := d.output(ctx, "volume", "ls", "--quiet", "--filter=label="+label)
	for name := range strings.FieldsSeq(names) {
		var image inspected
		volume, found, failure := d.inspect(ctx, "volume", name)
		if own := volume.label(imageLabel); own != "" {
			image, _, failure = d.inspect(ctx, "image", own)
		}
		if found && failure == nil && image.label(sharedLabel) != name {
			failure = d.removeUnused(ctx, "volume", name)
		}
		err = errors.Join(err, failure)
	}
	return err
}
