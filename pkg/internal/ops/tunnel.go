package ops

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"devk/pkg/internal/hostagent"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/live"
	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/files"
	"devk/pkg/internal/workload/byname"
)

// TunnelRequest says how a tunnel serves.
type TunnelRequest struct {
	// Address is where LoadBalancers are served. Names are always served on the loopback.
	Address netip.Addr
	// Port serves the names. Zero keeps the cluster's saved port.
	Port uint16
	// Origins are the other sites whose pages may send requests. Nil keeps the saved ones.
	Origins []string
}

// checked returns the request with its sites spelled as browsers spell them.
func (r TunnelRequest) checked() (TunnelRequest, error) {
	r.Origins = slices.DeleteFunc(slices.Clone(r.Origins), func(origin string) bool { return origin == "" })
	for i, typed := range r.Origins {
		var valid bool
		if r.Origins[i], valid = byname.ParseOrigin(typed); !valid {
			return r, reason.Usage.New("\"{origin}\" is not the address of a site", "origin", typed).
				WithFix("Pass one such as {example}.", "example", "http://localhost:3000")
		}
	}
	return r, nil
}

// Tunnel serves a cluster's apps by name, and forwards the ports of its LoadBalancer Services, until ctx ends.
// A second tunnel waits for the first.
func Tunnel(ctx context.Context, env live.Env, name string, request TunnelRequest) error {
	request, err := request.checked()
	if err != nil {
		return err
	}
	c, err := env.Open(name)
	if err != nil {
		return err
	}
	if _, _, err := c.Nodes().Running(ctx, ""); err != nil {
		return err
	}
	tunnel := live.TunnelOf(c)
	if _, detached := detachedTunnel(c); detached {
		env.Report.Info("The tunnel is on in the background already. End that one with: {command}",
			"command", "devk tunnel --stop -p "+name)
	}
	unlock, err := files.Lock(ctx, tunnel.LockPath(), "devk tunnel", env.Report)
	if err != nil {
		return err
	}
	defer unlock()
	settings, err := settleTunnel(ctx, c, request)
	if err != nil {
		return err
	}
	return tunnel.Run(ctx, request.Address, func() {
		announceNames(c, settings)
		env.Report.Info("This lasts until you press Ctrl-C")
	})
}

// DetachTunnel returns once the host agent runs the cluster's tunnel. It does so after each start too, until StopTunnel.
func DetachTunnel(ctx context.Context, env live.Env, name string, request TunnelRequest) error {
	request, err := request.checked()
	if err != nil {
		return err
	}
	return env.Locked(ctx, name, func(c *live.Cluster) error {
		if _, _, err := c.Nodes().Running(ctx, ""); err != nil {
			return err
		}
		tunnel := live.TunnelOf(c)
		settings, err := tunnel.Settings()
		if err != nil {
			return err
		}
		moves := request.Port != 0 && request.Port != settings.Port
		if moves {
			if err := tunnel.CheckPort(ctx, request.Port); err != nil {
				return err
			}
		}
		// A tunnel that is on as it was asked for keeps its connections.
		job, detached := detachedTunnel(c)
		if !detached || !tunnel.IsOn() || job != tunnel.Job(settings, request.Address) ||
			moves || request.Origins != nil && !slices.Equal(request.Origins, settings.Origins) {
			if settings, err = replaceTunnel(ctx, c, request); err != nil {
				return err
			}
		}
		if err := live.StandingOf(c).Keep(ctx, tunnel.Job(settings, request.Address)); err != nil {
			return reason.ServiceNotReady.Wrap(err, "Could not start the tunnel")
		}
		announceNames(c, settings)
		env.Report.Info("The tunnel is on, also after a restart, until you run: {command}", "command", "devk tunnel --stop -p "+name)
		return nil
	})
}

func detachedTunnel(c *live.Cluster) (hostagent.Job, bool) {
	// A record that cannot be read has no job that runs.
	jobs, _ := live.StandingOf(c).Jobs()
	if at := slices.IndexFunc(jobs, func(job hostagent.Job) bool { return job.Kind == hostagent.Tunnel }); at >= 0 {
		return jobs[at], true
	}
	return hostagent.Job{}, false
}

// replaceTunnel ends the host agent's tunnel, and saves the settings of the next.
func replaceTunnel(ctx context.Context, c *live.Cluster, request TunnelRequest) (byname.Settings, error) {
	unlock, err := endTunnel(ctx, c)
	if err != nil {
		return byname.Settings{}, err
	}
	defer unlock()
	return settleTunnel(ctx, c, request)
}

// endTunnel ends the host agent's tunnel, and takes the tunnel's lock. It does not end another command.
func endTunnel(ctx context.Context, c *live.Cluster) (unlock func(), err error) {
	patience := time.Duration(0)
	if _, detached := detachedTunnel(c); detached {
		patience = 15 * time.Second
	}
	if err := live.StandingOf(c).Release(ctx, hostagent.Tunnel); err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	path := live.TunnelOf(c).LockPath()
	if unlock, err = files.Lock(waiting, path, "devk tunnel", nil); errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return nil, reason.PortTaken.New("devk process {pid} runs this cluster's tunnel", "pid", files.Holder(path)).
			WithFix("Press Ctrl-C where that runs.")
	}
	return unlock, err
}

// StopTunnel ends the tunnel that DetachTunnel has turned on, if there is one.
func StopTunnel(ctx context.Context, env live.Env, name string) error {
	if _, err := env.Open(name); err != nil {
		return err
	}
	// This takes no engine, so it works while that is down.
	unlockProfile, err := env.Profiles.Lock(ctx, name, env.Report)
	if err != nil {
		return err
	}
	defer unlockProfile()
	c, err := env.Open(name)
	if err != nil {
		return err
	}
	unlock, err := endTunnel(ctx, c)
	if err != nil {
		return err
	}
	unlock()
	env.Report.Info("The tunnel is off")
	return nil
}

// settleTunnel saves what a request changes, and a port that is free. The caller holds the tunnel's lock.
func settleTunnel(ctx context.Context, c *live.Cluster, request TunnelRequest) (byname.Settings, error) {
	tunnel := live.TunnelOf(c)
	settings, err := tunnel.Settings()
	if err != nil {
		return settings, err
	}
	if request.Origins != nil {
		settings.Origins = request.Origins
	}
	if request.Port != 0 {
		if err := tunnel.CheckPort(ctx, request.Port); err != nil {
			return settings, err
		}
		settings.Port = request.Port
		return settings, tunnel.Save(settings)
	}
	if old := settings.Port; old != 0 {
		if tunnel.CheckPort(ctx, old) == nil {
			return settings, tunnel.Save(settings)
		}
		c.Env.Report.Info("Another program has taken the port {port}, so the URLs of this cluster change", "port", strconv.Itoa(int(old)))
	}
	err = tunnel.Choose(ctx, &settings)
	return settings, err
}

func announceNames(c *live.Cluster, settings byname.Settings) {
	c.Env.Report.Info("Apps answer at {url}, and over HTTPS too. See them with: {command}",
		"url", fmt.Sprintf("http://SERVICE.NAMESPACE.%s.localhost:%d", c.Profile.Name, settings.Port),
		"command", "devk service list -p "+c.Profile.Name)
}

// TunnelAuthority returns the path of the certificate that a client has to trust for the tunnels' HTTPS. devk installs it nowhere.
func TunnelAuthority(ctx context.Context, env live.Env) (string, error) {
	authority, err := env.LocalAuthority(ctx)
	return authority.Path, err
}

// tunnelled has the addresses that a tunnel gives a cluster's apps. It is empty while no tunnel is on.
type tunnelled struct {
	settings byname.Settings
	routes   []byname.Route
}

// plainPortPatience is how long a tunnel gets to open the port of a Service that has just been made.
const plainPortPatience = 2 * time.Second

func readTunnelled(ctx context.Context, c *live.Cluster, client *kube.Client) (found tunnelled, _ error) {
	tunnel := live.TunnelOf(c)
	if !tunnel.IsOn() {
		return found, nil
	}
	routes, err := tunnel.Names().Read(ctx, client)
	if err != nil {
		return found, err
	}
	found.routes = routes.Shown()
	lacksPort := func(route byname.Route) bool {
		return route.Kind == byname.ServiceKind && found.settings.Plain[route.PortKey()] == 0
	}
	waiting, cancel := context.WithTimeout(ctx, plainPortPatience)
	defer cancel()
	// A port that the tunnel could not open is just not shown.
	_ = kube.Retry(waiting, func() error {
		if found.settings, err = tunnel.Settings(); err == nil && slices.ContainsFunc(found.routes, lacksPort) {
			return errors.New("a Service has no port yet")
		}
		return nil
	})
	return found, err
}

func (t tunnelled) named(route byname.Route) Endpoint {
	return Endpoint{Port: route.Port, Host: route.Host, Address: netip.AddrPortFrom(hostnet.Loopback(), t.settings.Port)}
}

// endpoints returns the name of a Service's port and then its plain port, or neither.
func (t tunnelled) endpoints(service Service, port int32) []Endpoint {
	for _, route := range t.routes {
		plain := t.settings.Plain[route.PortKey()]
		isIt := route.Kind == byname.ServiceKind && route.Namespace == service.Namespace && route.Name == service.Name
		if isIt && route.Port.Port == port && plain != 0 {
			return []Endpoint{t.named(route), {Port: route.Port, Address: netip.AddrPortFrom(hostnet.Loopback(), plain)}}
		}
	}
	return nil
}

// others lists the Ingresses and routes of a namespace, or of all for an empty one, as KIND/NAME.
func (t tunnelled) others(namespace string) (all []Service) {
	for _, route := range t.routes {
		if route.Kind == byname.ServiceKind || namespace != "" && route.Namespace != namespace {
			continue
		}
		name := route.Kind + "/" + route.Name
		if last := len(all) - 1; last < 0 || all[last].Namespace != route.Namespace || all[last].Name != name {
			all = append(all, Service{Namespace: route.Namespace, Name: name})
		}
		all[len(all)-1].Endpoints = append(all[len(all)-1].Endpoints, t.named(route))
	}
	return all
}
