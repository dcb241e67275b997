package lifecycle

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"devk/pkg/driver"
	"devk/pkg/internal/addons"
	"devk/pkg/internal/hostnet"
	"devk/pkg/internal/images"
	"devk/pkg/internal/ociimage"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/reason"
)

// checkExtras refuses mounts, ports and pod networks that the machines cannot have.
func (s *start) checkExtras(ctx context.Context, isNew bool) error {
	p := s.Profile
	if len(p.Mounts) > 0 && (s.host.Remote != "" || s.adopts()) {
		return reason.DriverUnknown.New("--mount-string needs a container or a virtual machine on this computer").WithFix("Leave it out, and share the folder with: devk mount")
	}
	for _, addon := range s.wantedAddons() {
		if addon.Name == p.Kubernetes.CNIAddon() && !p.Bootstrapped {
			if err := addon.Check(); err != nil {
				return err
			}
		}
		// The addresses on a network of the user's are not devk's to hand out.
		if addon.Name == addons.LoadBalancer && isNew && s.adopts() {
			p.SetAddon(addon.Name, false)
		}
	}
	if !s.members[0].fresh {
		return nil
	}
	if p.PublishedRegistry = 0; !p.Addons[addons.Registry] || s.host.Remote != "" || s.adopts() {
		return nil
	}
	// Where a published port would let the gateway's other users in too, devk forwards the port itself.
	if !s.host.Routable || !s.Driver.Traits().SharedGateway {
		p.PublishedRegistry = p.RegistryPort
	}
	return s.CheckRegistryPort(ctx)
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
	// The flag of the same name can only have turned it on, since this is asked of enabled addons.
	if _, given := s.request.Values.Last(addons.NetworkPolicy); given && addon.Name == addons.NetworkPolicy {
		return true
	}
	return slices.ContainsFunc(profile.SplitList(s.request.Values["addons"]), func(name string) bool {
		found, err := addons.Find(name)
		return err == nil && found.Name == addon.Name
	})
}

// prepareExtras gathers what the spec asks for besides Kubernetes, before anything is created.
func (s *start) prepareExtras(ctx context.Context) error {
	for _, addon := range s.wantedAddons() {
		if addon.Default && !s.named(addon) {
			s.tryAddon(ctx, addon)
		} else if _, err := s.fetchAddon(ctx, addon); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// tryAddon fetches a default addon, which is never the reason why a start needs the network.
// A start gives it little time, and the next one goes on with the download.
func (s *start) tryAddon(ctx context.Context, addon addons.Addon) {
	const patience = 10 * time.Second
	attempt := ctx
	if !s.request.DownloadOnly {
		var cancel context.CancelFunc
		attempt, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	if _, err := s.fetchAddon(attempt, addon); err != nil && ctx.Err() == nil {
		s.Env.Report.Warn(notCached(addon).Because(err))
	}
}

func notCached(addon addons.Addon) *reason.Error {
	return reason.AddonNotCached.New("The addon {name} is not in the cache", "name", addon.Name)
}

func (s *start) imageStores(members []*member) images.Nodes {
	nodes := images.Nodes{Arch: s.Profile.Arch, Store: s.Env.Cache(s.trusted)}
	for _, m := range members {
		nodes.Runners = append(nodes.Runners, m.runner)
	}
	return nodes
}

// supplyImages gives new nodes what bundles have brought, and the images of addons that run already.
func (s *start) supplyImages(ctx context.Context) error {
	var wanted []ociimage.Image
	for _, addon := range s.wantedAddons() {
		if cached, _ := s.cachedAddon(addon); !s.baked[addon.Name] {
			wanted = append(wanted, cached...)
		}
	}
	for batch := range slices.Chunk(s.where(func(m *member) bool { return m.stays() && (m.fresh || !m.Joined) }), atOnce) {
		nodes := s.imageStores(batch)
		if err := s.loadPreloads(ctx, nodes); err != nil {
			return err
		}
		if s.Profile.Bootstrapped && len(wanted) > 0 {
			if _, err := nodes.Load(ctx, images.FromCache(wanted...), ""); err != nil {
				return err
			}
		}
		for _, m := range batch {
			m.fresh = false
		}
	}
	return nil
}

// finishExtras runs beside the wait, once kubeadm has finished. It waits for no default addon.
func (s *start) finishExtras(ctx context.Context, installer addons.Installer) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, addon := range s.wantedAddons() {
		cached, complete := s.cachedAddon(addon)
		if addon.IsFolder() && s.request.KeepSettings {
			// Only start and `addons enable` apply what has changed in a folder.
			if installed, err := installer.Installed(ctx, addon); err != nil {
				return errors.Join(addonFailure(addon, err), group.Wait())
			} else if installed {
				group.Go(func() error { return addonFailure(addon, installer.Await(ctx, addon)) })
				continue
			}
		}
		if err := addon.Check(); err != nil {
			s.Env.Report.Warn(reason.Of(err).WithFix("Run: {command}", "command", "devk addons disable "+addon.Name))
			continue
		}
		if !complete {
			// tryAddon has said why.
			continue
		}
		install := func() error {
			// Nodes from before this start may have been born without the image.
			return installer.Install(ctx, addon, cached, s.baked[addon.Name] && s.pristine, s.named(addon))
		}
		group.Go(func() error {
			if addon.Default && !s.named(addon) || len(s.request.Wait) == 0 {
				err := s.Env.Report.Span("addon "+addon.Name, install)
				if reason.AddonKernel.Is(err) && addon.Default && !s.named(addon) {
					s.Env.Report.Warn(reason.Of(err))
					return nil
				}
				return s.unlessAskedLater(addonFailure(addon, err))
			}
			return s.unlessAskedLater(s.enableStep(ctx, installer, addon, install))
		})
	}
	if !s.Profile.Addons[addons.NetworkPolicy] && !s.pristine {
		group.Go(func() error { return removeEnforcer(ctx, installer) })
	}
	return group.Wait()
}

// removeEnforcer carries out --network-policy=false on a cluster that had the addon.
func removeEnforcer(ctx context.Context, installer addons.Installer) error {
	addon, err := addons.Find(addons.NetworkPolicy)
	if err != nil {
		return err
	}
	installed, err := installer.Installed(ctx, addon)
	if installed {
		err = installer.Uninstall(ctx, addon)
	}
	return reason.AddonFailed.Wrap(err, "Could not remove {name}", "name", addon.Name)
}
