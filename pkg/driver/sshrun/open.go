package sshrun

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"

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

// Dial implements driver.Dialer. Such connections take none of the server's few sessions.
func (r *Runner) Dial(ctx context.Context, address netip.AddrPort) (io.ReadWriteCloser, error) {
	conn, err := r.client.DialContext(ctx, "tcp", address.String())
	if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok && refusal.Reason != ssh.ConnectionFailed {
		return nil, errors.Join(errors.ErrUnsupported, err)
	}
	return conn, err
}
