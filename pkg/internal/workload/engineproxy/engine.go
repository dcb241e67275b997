package engineproxy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/docker/cli/cli/connhelper/commandconn"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/sys/hostcmd"
)

// Engine is the user's own Docker or Podman.
type Engine struct {
	IsPodman bool
	Dial     func(context.Context) (net.Conn, error)
}

// Find asks an engine's program where that engine is. A Podman with no daemon is given one at the socket, until ctx ends.
func Find(ctx context.Context, program, socket string, log *slog.Logger) (Engine, error) {
	output := func(args ...string) (string, error) {
		return hostcmd.Command{Args: append([]string{program}, args...)}.Output(ctx, log)
	}
	engine := Engine{IsPodman: program == "podman"}
	address, err := os.Getenv("CONTAINER_HOST"), error(nil)
	switch {
	case !engine.IsPodman:
		address, err = output("context", "inspect", "--format={{.Endpoints.docker.Host}}")
	case address+os.Getenv("CONTAINER_CONNECTION") != "":
	case runtime.GOOS == "linux":
		engine.Dial = (&podmanService{lasts: ctx, socket: socket}).dial
		return engine, nil
	case runtime.GOOS == "darwin":
		address, err = output("machine", "inspect", "--format=unix://{{.ConnectionInfo.PodmanSocket.Path}}")
	}
	engine.Dial = func(ctx context.Context) (net.Conn, error) {
		if path, isLocal := strings.CutPrefix(address, "unix://"); isLocal {
			return new(net.Dialer).DialContext(ctx, "unix", path)
		}
		// The program knows its own way through TLS, SSH or a named pipe.
		return commandconn.New(context.WithoutCancel(ctx), program, "system", "dial-stdio")
	}
	return engine, err
}

// podmanService starts Podman's API when it is needed. That ends by itself when it is idle, so a devk that is killed leaves nothing.
type podmanService struct {
	lasts  context.Context
	socket string
	mu     sync.Mutex
}

func (p *podmanService) dial(ctx context.Context) (connection net.Conn, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	connect := func() error {
		connection, err = new(net.Dialer).DialContext(ctx, "unix", p.socket)
		return err
	}
	if connect() == nil {
		return connection, nil
	}
	var complaint strings.Builder
	_ = os.Remove(p.socket)
	service := exec.CommandContext(p.lasts, "podman", "system", "service", "--time=60", "unix://"+p.socket)
	service.Stderr, service.WaitDelay = &complaint, time.Second
	service.Cancel = func() error { return service.Process.Signal(os.Interrupt) }
	if err := service.Start(); err != nil {
		return nil, fmt.Errorf("starting Podman's API: %w", err)
	}
	starting, end := context.WithCancelCause(ctx)
	defer end(nil)
	go func() {
		err := service.Wait()
		end(errors.Join(err, errors.New("the service of Podman's API has ended: "+hostcmd.Tail(complaint.String()))))
	}()
	if failure := kube.Retry(starting, connect); failure != nil {
		return nil, failure
	}
	return connection, nil
}
