package live

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"devk/pkg/driver"
	"devk/pkg/internal/hostagent"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/node/pki"
	"devk/pkg/internal/report/event"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
	"devk/pkg/internal/sys/files"
	"devk/pkg/internal/workload/byname"
	"devk/pkg/internal/workload/services"
)

// Tunnel serves a cluster's apps by name, and its LoadBalancers at their own ports. A command or the host agent runs it.
type Tunnel struct {
	env     Env
	profile *state.Profile
	nodes   Nodes
	api     API
}

// TunnelOf returns the part of a cluster that brings its apps to this computer's loopback.
func TunnelOf(c *Cluster) Tunnel {
	return Tunnel{env: c.Env, profile: c.Profile, nodes: c.Nodes(), api: c.API()}
}

// firstNamesPort is where the search for a cluster's port begins.
const firstNamesPort = 7080

// LocalAuthority opens the authority behind the certificates of all of this user's tunnels.
func (e Env) LocalAuthority(ctx context.Context) (pki.LocalAuthority, error) {
	return pki.OpenLocalAuthority(ctx, filepath.Join(e.Profiles.Home, "localhost-ca"), time.Now())
}

func (t Tunnel) pathOf(profile string) string {
	return filepath.Join(t.env.Profiles.Dir(profile), "tunnel.json")
}

// LockPath is the file whose lock a tunnel holds while it is on.
func (t Tunnel) LockPath() string { return t.env.lockPath(t.profile.Name, "tunnel") }

// IsOn reports whether a command or the host agent runs the tunnel.
func (t Tunnel) IsOn() bool {
	held, _ := files.IsHeld(t.LockPath())
	return held
}

// Settings are zero for a cluster that has never had a tunnel.
func (t Tunnel) Settings() (byname.Settings, error) {
	settings, err := files.ReadJSON[byname.Settings](t.pathOf(t.profile.Name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return settings, reason.ProfileDamaged.New("{path} is damaged", "path", t.pathOf(t.profile.Name)).Because(err).
			WithFix("Repair the file, or delete it.")
	}
	return settings, nil
}

// Save is for the holder of the tunnel's lock.
func (t Tunnel) Save(settings byname.Settings) error {
	return files.WriteJSON(t.pathOf(t.profile.Name), settings, 0o600)
}

// CheckPort fails if another program has a port.
func (t Tunnel) CheckPort(ctx context.Context, port uint16) error {
	err := hostnet.CheckPorts(ctx, []driver.Port{{HostIP: hostnet.Loopback(), HostPort: port, Protocol: "tcp"}})
	if err != nil {
		return reason.Of(err).WithFix("Free that port, or give the tunnel another with --port.")
	}
	return nil
}

// Choose saves a port that is free, and that no other cluster has saved, even one that is stopped.
func (t Tunnel) Choose(ctx context.Context, settings *byname.Settings) error {
	unlock, err := files.Lock(ctx, filepath.Join(t.env.Profiles.Home, "locks", "tunnel.ports"), "the ports of tunnels", nil)
	if err != nil {
		return err
	}
	defer unlock()
	profiles, err := t.env.Profiles.Names()
	if err != nil {
		return err
	}
	var taken []uint16
	for _, name := range profiles {
		// A record that cannot be read claims no port.
		theirs, _ := files.ReadJSON[byname.Settings](t.pathOf(name))
		taken = append(taken, theirs.Port)
	}
	for port := uint16(firstNamesPort); port < firstNamesPort+1000; port++ {
		if !slices.Contains(taken, port) && t.CheckPort(ctx, port) == nil {
			settings.Port = port
			return t.Save(*settings)
		}
	}
	return t.CheckPort(ctx, firstNamesPort)
}

// Names knows what the cluster's apps are called.
func (t Tunnel) Names() byname.Cluster {
	return byname.Cluster{Name: t.profile.Name, Node: t.profile.Nodes[0].IP}
}

// Job has the host agent run the tunnel. LoadBalancers are served at the address.
func (t Tunnel) Job(settings byname.Settings, address netip.Addr) hostagent.Job {
	listen := netip.AddrPortFrom(hostnet.Loopback(), settings.Port)
	return hostagent.Job{Kind: hostagent.Tunnel, Listen: listen.String(), Target: address.String()}
}

// Run is the tunnel of a command, which holds the tunnel's lock. It fails when the cluster stops answering.
func (t Tunnel) Run(ctx context.Context, address netip.Addr, ready func()) error {
	return t.run(ctx, address, ready, func(ctx context.Context, balancers *services.Tunnel) error { return balancers.Run(ctx) })
}

func (t Tunnel) run(ctx context.Context, address netip.Addr, ready func(), follow func(context.Context, *services.Tunnel) error) error {
	settings, err := t.Settings()
	if err != nil {
		return err
	}
	client, err := t.api.Client(ctx)
	if err != nil {
		return err
	}
	authority, err := t.env.LocalAuthority(ctx)
	if err != nil {
		return err
	}
	through, end := forwarder(t.env, t.nodes, t.profile.Nodes[0])
	defer end()
	group, ctx := errgroup.WithContext(ctx)
	server := &byname.Server{Cluster: t.Names(), Settings: settings, Forwarder: through, Authority: authority, Save: t.Save}
	group.Go(func() error {
		return server.Run(ctx, client, func() {
			ready()
			group.Go(func() error {
				return follow(ctx, &services.Tunnel{Forwarder: through, Client: client, Address: address, Report: t.env.Report})
			})
		})
	})
	return group.Wait()
}

// apiPatience is how long the agent's tunnel waits for an API server that is down, as during a restore, before it looks for it anew.
const apiPatience = 30 * time.Second

// serve is the tunnel of the host agent.
func (t Tunnel) serve(ctx context.Context, job hostagent.Job) error {
	address, err := netip.ParseAddr(job.Target)
	if err != nil {
		return fmt.Errorf("reading the job %s: %w", job, err)
	}
	locking, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	unlock, err := files.Lock(locking, t.LockPath(), "devk tunnel", nil)
	if err != nil {
		return fmt.Errorf("another tunnel is on: %w", err)
	}
	defer unlock()
	t.env.Report = func(e event.Event) { t.env.Log.Info(e.Message.String()) }
	return t.run(ctx, address, func() {}, func(ctx context.Context, balancers *services.Tunnel) error {
		for {
			if err := balancers.Run(ctx); ctx.Err() != nil {
				return err
			}
			waiting, cancel := context.WithTimeout(ctx, apiPatience)
			err := kube.RetryEvery(waiting, 500*time.Millisecond, func() error { return balancers.Client.Check(waiting, "/readyz") })
			if cancel(); err != nil {
				return err
			}
			// A fault that repeats must not keep a core busy.
			time.Sleep(200 * time.Millisecond)
		}
	})
}
