// Package cluster gives Go programs and tests a real Kubernetes cluster. The
// clusters are those of the devk command, and either can look after the other's.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"slices"

	"k8s.io/client-go/rest"

	"devk/pkg/internal/event"
	"devk/pkg/internal/images"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/lifecycle"
	"devk/pkg/internal/preferences"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/ready"
	"devk/pkg/internal/reason"
)

// Options describe a cluster. The zero value gives what `devk start` does.
type Options struct {
	// Flags are those of `devk start` that describe the cluster, by name and
	// without dashes, such as "driver", "kubernetes-version" and "addons".
	Flags map[string][]string
	// Home and Kubeconfig replace DEVK_HOME and KUBECONFIG.
	Home, Kubeconfig string
	// DeleteData lets Start remove objects that have left a folder of manifests even if data goes with them.
	DeleteData bool
	// Log takes steps at the Info level, warnings, and detail at Debug. Nil drops them.
	Log *slog.Logger
}

// Cluster is a handle on one cluster.
type Cluster struct {
	env     lifecycle.Env
	name    string
	options Options
}

// New returns a handle, whether or not the cluster exists. It changes nothing.
func New(name string, options Options) (*Cluster, error) {
	if err := profile.CheckName(name); err != nil {
		return nil, err
	}
	for flag := range options.Flags {
		if !slices.ContainsFunc(profile.Settings(), func(setting profile.Setting) bool { return setting.Name == flag }) {
			if err := preferences.CheckKey(flag); err != nil {
				return nil, err
			}
		}
	}
	options.Flags = maps.Clone(options.Flags)
	log := cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	overrides := map[string]string{"DEVK_HOME": options.Home, "KUBECONFIG": options.Kubeconfig}
	env, err := lifecycle.NewEnv(func(name string) string { return cmp.Or(overrides[name], os.Getenv(name)) }, func(e event.Event) {
		switch e.Kind {
		case event.Info, event.StepBegan:
			log.Info(e.Message.String())
		case event.Warning:
			log.Warn(e.Problem.Error(), "reason", e.Problem.ID, "fix", e.Problem.Fix().String())
		}
	}, log)
	if err != nil {
		return nil, err
	}
	return &Cluster{env: env, name: name, options: options}, nil
}

// Start creates or starts the cluster, and returns its administrator's config
// once a pod can run. kubectl's current context stays as it is.
func (c *Cluster) Start(ctx context.Context) (*rest.Config, error) {
	saved, err := preferences.Load(c.env.Profiles.Home)
	if err != nil {
		return nil, err
	}
	wait, err := ready.Parse(nil)
	if err != nil {
		return nil, err
	}
	if _, err := c.env.Start(ctx, c.name, lifecycle.StartRequest{Values: c.options.Flags, Defaults: saved.Values(), Wait: wait, KeepContext: true, DeleteData: c.options.DeleteData}); err != nil {
		return nil, err
	}
	return c.RESTConfig(ctx)
}

// RESTConfig returns the administrator's config of a running cluster.
func (c *Cluster) RESTConfig(ctx context.Context) (*rest.Config, error) {
	opened, err := c.env.Open(c.name)
	if err != nil {
		return nil, err
	}
	address, keys, err := opened.API(ctx)
	if err != nil {
		return nil, err
	}
	return kube.Config(address, keys), nil
}

// LoadImage copies an image from this computer's Docker or Podman to all nodes.
func (c *Cluster) LoadImage(ctx context.Context, image string) error {
	opened, err := c.env.Open(c.name)
	if err != nil {
		return err
	}
	return opened.WithImages(ctx, func(nodes images.Nodes) error {
		_, err := nodes.Load(ctx, images.FromEngines(images.Engines(opened.Profile.Driver), image, nil), "")
		return err
	})
}

// Stop shuts the cluster down and keeps its data.
func (c *Cluster) Stop(ctx context.Context) error { return c.env.Stop(ctx, c.name, false) }

// Delete removes the cluster and its data. It is no error if there is none.
func (c *Cluster) Delete(ctx context.Context) error { return c.env.Delete(ctx, c.name, false) }

// Reason returns the stable ID of a failure, as `devk explain` lists them, or "" if err has none.
func Reason(err error) string {
	if known, ok := errors.AsType[*reason.Error](err); ok {
		return string(known.ID)
	}
	return ""
}
