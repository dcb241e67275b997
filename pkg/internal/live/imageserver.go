package live

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"

	"devk/pkg/driver"
	"devk/pkg/internal/hostagent"
	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/state"
	"devk/pkg/internal/sys/files"
	"devk/pkg/internal/workload/images"
	"devk/pkg/internal/workload/imageserver"
)

// ImageServer is where a cluster's image server listens. The host agent runs it for as long as its record is in the profile's folder.
type ImageServer struct {
	Address  netip.AddrPort `json:"address"`
	ForNodes string         `json:"forNodes"`
	Token    string         `json:"token"`
	// Surroundings stands for what the server takes from its environment.
	Surroundings string `json:"surroundings"`
}

func (c *Cluster) imageServerPath() string { return filepath.Join(c.Dir(), "image-server.json") }

func (c *Cluster) readImageServer() (server ImageServer, err error) {
	data, err := os.ReadFile(c.imageServerPath())
	if err == nil {
		err = json.Unmarshal(data, &server)
	}
	return server, err
}

// Job is the host agent's job of running this server.
func (s *ImageServer) Job() hostagent.Job {
	return hostagent.Job{Kind: hostagent.Images, Listen: s.Address.String()}
}

// Check fails unless this very server answers.
func (s *ImageServer) Check(ctx context.Context) error {
	return imageserver.Ping(ctx, s.Address.String(), s.Token)
}

// PlaceImageServer keeps a server that runs, unless renew is set and its surroundings have changed. Otherwise it records a new one.
func (c *Cluster) PlaceImageServer(ctx context.Context, host driver.Host, renew bool) (*ImageServer, error) {
	trusted, err := c.Env.TrustedCAs(c.Profile.Spec)
	if err != nil {
		return nil, err
	}
	if renew {
		c.HostAgent().Renew(ctx)
	}
	surroundings := fmt.Sprintf("%x", sha256.Sum256([]byte(c.HostAgent().surroundings()+trusted)))
	listen := hostnet.Loopback()
	if host.Routable {
		listen = c.Profile.Network.Addr().Next()
	}
	if old, err := c.readImageServer(); err == nil && old.Address.Addr() == listen && (!renew || old.Surroundings == surroundings) && old.Check(ctx) == nil {
		return &old, nil
	}
	server := &ImageServer{Address: netip.AddrPortFrom(listen, hostnet.FreePort(ctx, listen, 0)), Token: rand.Text(), Surroundings: surroundings}
	server.ForNodes = server.Address.String()
	if relayer, can := c.Driver.(driver.Relayer); can && !host.Routable {
		relays, err := relayer.Relay(ctx, c.Machine(c.Profile.Nodes[0]), host, append([]string{server.ForNodes}, c.Profile.Relayed...))
		if err != nil {
			return nil, err
		}
		server.ForNodes = relays[server.ForNodes]
	}
	if server.Address.Port() == 0 || server.ForNodes == "" {
		return nil, fmt.Errorf("the nodes cannot reach %s", listen)
	}
	return server, files.WriteJSON(c.imageServerPath(), server, 0o600)
}

// EndImageServer has the server end within a second, if one runs.
func (c *Cluster) EndImageServer() error {
	if err := os.Remove(c.imageServerPath()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// serveImages runs the server that is on record.
func (c *Cluster) serveImages(ctx context.Context) error {
	own, err := c.readImageServer()
	if err != nil {
		return fmt.Errorf("reading where to serve images: %w", err)
	}
	store, err := c.Store()
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", own.Address.String())
	if err != nil {
		return fmt.Errorf("listening for the nodes: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	server := &imageserver.Server{
		Token: own.Token, Address: own.ForNodes, Store: store,
		Profile: func() (*state.Profile, error) { return c.Env.Profiles.Load(c.Profile.Name) },
		Deliver: func(ctx context.Context, node, image string) (images.Manifest, error) {
			return c.deliver(ctx, store, node, image)
		},
		Withdraw: func(ctx context.Context, image string) ([]string, error) { return c.withdraw(ctx, store, image) },
	}
	go c.tidyImages(ctx)
	return server.Serve(ctx, listener)
}
