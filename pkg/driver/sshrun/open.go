package sshrun

import (
	"context"
	"net"

	"golang.org/x/crypto/ssh"
)

// Open logs in once, through another connection if via is not nil.
func Open(ctx context.Context, via *Runner, address string, config *ssh.ClientConfig) (*Runner, error) {
	dial := new(net.Dialer).DialContext
	if via != nil {
		dial = via.client.DialContext
	}
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	session, channels, requests, err := ssh.NewClientConn(conn, address, config)
	if err != nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, err
	}
	return newRunner(ssh.NewClient(session, channels, requests)), nil
}

// Wait returns when the connection has ended.
func (r *Runner) Wait() { _ = r.client.Wait() }

// Server is what the SSH server calls itself.
func (r *Runner) Server() string { return string(r.client.ServerVersion()) }

// Peer is the address that was connected to. It is unspecified behind another connection.
func (r *Runner) Peer() net.Addr { return r.client.RemoteAddr() }
