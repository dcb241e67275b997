package lifecycle

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"devk/pkg/driver"
	"devk/pkg/internal/addons"
	"devk/pkg/internal/hostnet"
	"devk/pkg/internal/images"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/provision"
	"devk/pkg/internal/reason"
)

// checkExtras refuses mounts and ports that the machine cannot have.
func (s *start) checkExtras(ctx context.Context) error {
	p := s.Profile
	if len(p.Mounts) > 0 && (!s.Driver.Traits().SharesKernel || s.host.Remote != "") {
		return reason.DriverUnknown.New("--mount-string needs a container on this computer").WithFix("Leave it out, and share the folder with: devk mount")
	}
	if s.status.State != driver.Missing {
		return nil
	}
	if p.PublishedRegistry = 0; p.Addons[addons.Registry] && s.host.Remote == "" {
		p.PublishedRegistry = p.RegistryPort
		return s.CheckRegistryPort(ctx)
	}
	return nil
}

// CheckRegistryPort fails if something else on this computer has the registry's port.
func (c *Cluster) CheckRegistryPort(ctx context.Context) error {
	if err := hostnet.CheckPorts(ctx, []driver.Port{registryPort(c.Profile.RegistryPort)}); err != nil {
		return reason.Of(err).WithFix("Choose another port for the registry with: devk start --registry-port=PORT")
	}
	return nil
}

func registryPort(port uint16) driver.Port {
	return driver.Port{HostIP: hostnet.Loopback(), HostPort: port, NodePort: addons.RegistryNodePort, Protocol: "tcp"}
}

// wantedAddons lists the enabled addons. One that this devk does not know is left as it is.
func (s *start) wantedAddons() (wanted []addons.Addon) {
	for _, name := range slices.Sorted(maps.Keys(s.Profile.Addons)) {
		if addon, err := addons.Find(name); err == nil && s.Profile.Addons[name] {
			wanted = append(wanted, addon)
		}
	}
	return wanted
}

// named reports whether this very command asks for the addon.
func (s *start) named(addon addons.Addon) bool {
	return slices.ContainsFunc(profile.SplitList(s.request.Values["addons"]), func(name string) bool {
		found, err := addons.Find(name)
		return err == nil && found.Name == addon.Name
	})
}

// prepareExtras gathers what the spec asks for besides Kubernetes, before anything is created.
// A default addon is never the reason why a start needs the network.
func (s *start) prepareExtras(ctx context.Context) error {
	for _, addon := range s.wantedAddons() {
		optional := addon.Default && !s.named(addon)
		if optional && !s.request.DownloadOnly {
			continue
		}
		if _, err := s.fetchAddon(ctx, addon); err != nil && optional && ctx.Err() == nil {
			s.Env.Report.Warn(notCached(addon).Because(err))
		} else if err != nil {
			return err
		}
	}
	return nil
}

func notCached(addon addons.Addon) *reason.Error {
	return reason.AddonNotCached.New("The addon {name} is not in the cache", "name", addon.Name)
}

// extraChanges are made on the node before kubeadm runs.
func (s *start) extraChanges() []provision.Change {
	return []provision.Change{provision.Registries(s.Profile.RegistryMirrors, s.Profile.InsecureRegistries)}
}

// finishExtras runs beside the wait, once kubeadm has finished. It waits for no default addon.
func (s *start) finishExtras(ctx context.Context, runner driver.Runner, client *kube.Client) error {
	store := s.Env.Cache(s.trusted)
	installer := s.installer(client, images.Nodes{Runners: []driver.Runner{runner}, Arch: s.Profile.Arch, Store: store})
	group, ctx := errgroup.WithContext(ctx)
	for _, addon := range s.wantedAddons() {
		cached, complete := s.cachedAddon(addon)
		if err := addon.Check(); err != nil {
			s.Env.Report.Warn(reason.Of(err).WithFix("Run: {command}", "command", "devk addons disable "+addon.Name))
			continue
		}
		if !complete {
			s.Env.Report.Warn(notCached(addon))
			continue
		}
		install := func() error {
			return installer.Install(ctx, addon, cached, s.baked && addon.Name == addons.Storage, s.named(addon))
		}
		group.Go(func() error {
			if addon.Default && !s.named(addon) || len(s.request.Wait) == 0 {
				return addonFailure(addon, s.Env.Report.Span("addon "+addon.Name, install))
			}
			return s.enableStep(ctx, installer, addon, install)
		})
	}
	return group.Wait()
}
