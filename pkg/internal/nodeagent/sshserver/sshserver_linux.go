// Package sshserver is the SSH server of a node in a container, whose Debian has none. It runs only once `devk ssh-key` or
// `devk ssh-host` has asked for it, and has what scripts use: commands, a shell and file transfers.
package sshserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"golang.org/x/crypto/ssh"
)

// Serve lets in whoever has the key in one file, under any user's name, as root. minikube's scripts log in as docker.
func Serve(ctx context.Context, listener net.Listener, hostKeyPath, authorizedKeyPath string, log *slog.Logger) error {
	hostKeyText, hostErr := os.ReadFile(hostKeyPath)
	authorizedText, authorizedErr := os.ReadFile(authorizedKeyPath)
	if err := errors.Join(hostErr, authorizedErr); err != nil {
		return fmt.Errorf("reading the keys: %w", err)
	}
	hostKey, hostErr := ssh.ParsePrivateKey(hostKeyText)
	authorized, _, _, _, authorizedErr := ssh.ParseAuthorizedKey(authorizedText)
	if err := errors.Join(hostErr, authorizedErr); err != nil {
		return fmt.Errorf("reading the keys: %w", err)
	}
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(key.Marshal(), authorized.Marshal()) {
			return nil, errors.New("that is not the cluster's key")
		}
		return new(ssh.Permissions), nil
	}}
	config.AddHostKey(hostKey)
	for {
		client, err := listener.Accept()
		if err != nil {
			return fmt.Errorf("listening for SSH: %w", err)
		}
		go func() {
			defer client.Close()
			if err := serveClient(ctx, client, config); err != nil {
				log.Info("turned a client away", "error", err)
			}
		}()
	}
}

func serveClient(ctx context.Context, client net.Conn, config *ssh.ServerConfig) error {
	_ = client.SetDeadline(time.Now().Add(time.Minute))
	_, channels, requests, err := ssh.NewServerConn(client, config)
	if err != nil {
		return err
	}
	_ = client.SetDeadline(time.Time{})
	go ssh.DiscardRequests(requests)
	for offered := range channels {
		if offered.ChannelType() != "session" {
			_ = offered.Reject(ssh.Prohibited, "this server forwards no ports: use devk tunnel")
		} else if channel, requests, err := offered.Accept(); err == nil {
			go (&session{channel: channel}).serve(ctx, requests)
		}
	}
	return nil
}
