package images

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os/exec"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/hostcmd"
)

// engineTimeout keeps an engine that hangs from hiding one that works.
const engineTimeout = 20 * time.Second

// Engine is the program of a container engine on this computer.
type Engine string

// Engines lists those that are installed, the preferred one first.
func Engines(preferred string) []Engine {
	engines := []Engine{"docker", "podman"}
	if Engine(preferred) == engines[1] {
		slices.Reverse(engines)
	}
	return slices.DeleteFunc(engines, func(engine Engine) bool {
		_, err := exec.LookPath(string(engine))
		return err != nil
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

// engineImage has the fields of `image inspect` that Docker and Podman share.
type engineImage struct {
	ID               string `json:"Id"`
	RepoTags         []string
	Os, Architecture string
	RootFS           struct{ Layers []v1.Hash }
	Descriptor       struct{ MediaType types.MediaType }
	GraphDriver      struct {
		Name string
		Data struct{ LowerDir, UpperDir string }
	}
}

// OnHost reports whether any of the engines has an image of this name.
func OnHost(ctx context.Context, engines []Engine, log *slog.Logger, image string) bool {
	full, err := Normalize(image)
	return err == nil && slices.ContainsFunc(engines, func(engine Engine) bool {
		_, err := engine.ask(ctx, log, "image", "inspect", "--format={{.Id}}", Familiar(full))
		return err == nil
	})
}

// FromEngines reads an image from the first engine that has it. If none does, it
// tries otherwise, which may be nil.
func FromEngines(engines []Engine, name string, otherwise Source) Source {
	return func(ctx context.Context, to *shipment) error {
		if _, err := Normalize(name); err != nil {
			return err
		}
		for _, engine := range engines {
			var found []engineImage
			output, err := engine.ask(ctx, to.store.Log, "image", "inspect", name)
			if err == nil && json.Unmarshal([]byte(output), &found) == nil && len(found) == 1 {
				return engine.send(ctx, to, name, found[0])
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

func (e Engine) send(ctx context.Context, to *shipment, name string, image engineImage) (err error) {
	// The containerd image store describes one of an image's platforms, and may hold others.
	if image.Architecture != "" && !image.Descriptor.MediaType.IsIndex() {
		if err := to.checkPlatform(image.Os, image.Architecture); err != nil {
			return err
		}
	}
	// Pods will use the name as it was typed, not Podman's localhost/ form of it.
	if to.tag == "" && !isIDPrefix(name, image.ID) && !strings.Contains(name, "@") {
		if to.tag, err = Normalize(name); err != nil {
			return err
		}
	}
	if store, ok := overlayOf(e, image); ok {
		err := store.send(ctx, to)
		if _, final := errors.AsType[*reason.Error](err); final || err == nil || ctx.Err() != nil {
			return err
		}
		to.store.Log.Debug("could not read single layers, so the whole image is saved", "error", err)
		if err := to.writeOff(); err != nil {
			return err
		}
	}
	return e.read(ctx, func(archive io.Reader) error { return FromStream(name, archive)(ctx, to) }, "save", name)
}
