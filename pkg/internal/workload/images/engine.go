package images

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os/exec"
	"slices"
	"strings"
	"time"

	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/hostcmd"
)

// engineTimeout keeps an engine that hangs from hiding one that works.
const engineTimeout = 20 * time.Second

// Engine is the program of a container engine on this computer.
type Engine string

// Engines lists the container engines that are installed, the preferred one first.
func Engines(preferred string) []Engine {
	engines := []Engine{"docker", "podman"}
	if Engine(preferred) == engines[1] {
		slices.Reverse(engines)
	}
	return slices.DeleteFunc(engines, func(engine Engine) bool {
		_, err := exec.LookPath(string(engine))
		return err != nil || engine == "docker" && hostcmd.DockerIsPodman()
	})
}

func (e Engine) ask(ctx context.Context, log *slog.Logger, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	return hostcmd.Command{Args: append([]string{string(e)}, args...)}.Output(ctx, log)
}

// read hands a command's output to consume, as it comes.
func (e Engine) read(ctx context.Context, consume func(io.Reader) error, args ...string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, string(e), args...)
	command.Stderr, command.WaitDelay = &stderr, time.Second
	stdout, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return err
	}
	widen(stdout)
	if err = consume(stdout); err == nil {
		_, err = io.Copy(io.Discard, stdout)
	} else {
		cancel()
	}
	if failure := command.Wait(); failure != nil && (err == nil || stderr.Len() > 0) {
		return &hostcmd.Error{Program: string(e) + " " + args[0], Stderr: hostcmd.Tail(stderr.String()), Err: failure}
	}
	return err
}

// FromEngines reads an image from the first engine that has it. If none does, it
// tries otherwise, which may be nil.
func FromEngines(engines []Engine, name string, otherwise Source) Source {
	return func(ctx context.Context, to *shipment) error {
		if _, err := Normalize(name); err != nil {
			return err
		}
		for _, engine := range engines {
			if image, found := engine.find(ctx, to.store.Log, name); found {
				return FromHost(image)(ctx, to)
			}
		}
		var cause error
		if otherwise != nil {
			if cause = otherwise(ctx, to); !reason.Download.Is(cause) {
				return cause
			}
		}
		var known []string
		for _, engine := range engines {
			output, _ := engine.ask(ctx, to.store.Log, "image", "ls", "--format={{.Repository}}:{{.Tag}}")
			known = append(known, strings.Fields(strings.ReplaceAll("\n"+output, "\nlocalhost/", "\n"))...)
		}
		return unknown(name, known).Because(cause)
	}
}

// FromHost reads an image that has been found. Unless the load gives it a tag, it keeps every name and digest that it has.
func FromHost(image HostImage) Source {
	return func(ctx context.Context, to *shipment) error {
		// The containerd image store describes one of an image's platforms, and may hold others.
		if image.Architecture != "" && !image.Descriptor.MediaType.IsIndex() {
			if err := to.checkPlatform(image.Os, image.Architecture); err != nil {
				return err
			}
		}
		// The name that was typed comes first, since pods will use that, and not Podman's localhost/ form of it.
		if names := image.names(); to.tag == "" && len(names) > 0 {
			to.tag, to.aliases = cmp.Or(image.name, names[0]), names
		}
		if send := image.byLayers(); send != nil {
			err := send(ctx, to)
			if _, final := errors.AsType[*reason.Error](err); final || err == nil || ctx.Err() != nil {
				return err
			}
			to.store.Log.Debug("could not read single layers, so the whole image is saved", "error", err)
			if err := to.writeOff(); err != nil {
				return err
			}
		}
		return image.engine.read(ctx, func(archive io.Reader) error {
			return FromStream(image.reference, archive)(ctx, to)
		}, "save", image.reference)
	}
}
