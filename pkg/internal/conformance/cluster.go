package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/artifact/kit"
)

// startCluster brings up two nodes and what they expect of a network: a registry, and a DNS
// server that knows no name. The lab removes it all when it ends. It returns the registry's address.
func startCluster(ctx context.Context, store *cache.Cache, release kit.Release, prepared suite) (string, error) {
	ip := os.Getenv("LAB_IP")
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", ip+":5000")
	if err != nil {
		return "", err
	}
	address := listener.Addr().String()
	server := &http.Server{Handler: registry(store, prepared.Images), ReadHeaderTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()

	pull := "true"
	for _, image := range prepared.Images {
		pull += " && crictl pull " + address + strings.TrimPrefix(image.Name, kit.Registry) + " >/dev/null"
	}
	for _, args := range [][]string{
		{"dnsmasq", "--conf-file=/dev/null", "--pid-file=", "--no-resolv", "--no-hosts", "--bind-interfaces", "--listen-address=" + ip, "--address=/#/"},
		{"devk", "start", "--driver=docker", "--nodes=2", "--kubernetes-version=" + release.Version, "--insecure-registry=" + address},
		{"devk", "ssh", pull},
		{"devk", "ssh", "--node=m02", pull},
	} {
		command := exec.CommandContext(ctx, args[0], args[1:]...)
		command.Stdout, command.Stderr = os.Stderr, os.Stderr
		if err := command.Run(); err != nil {
			return "", fmt.Errorf("%s %s: %w", args[0], args[1], err)
		}
	}
	return address, nil
}
