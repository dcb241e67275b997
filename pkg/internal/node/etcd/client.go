// Package etcd speaks to a cluster's etcd through its JSON gateway, from a node that runs it.
package etcd

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"

	"devk/pkg/driver"
	"devk/pkg/internal/sys/shell"
)

const (
	clientPort = 2379
	peerPort   = 2380
)

// ClientURL is where the member at an address serves API servers.
func ClientURL(address netip.Addr) string {
	return "https://" + netip.AddrPortFrom(address, clientPort).String()
}

// PeerURL is where the member at an address serves other members.
func PeerURL(address netip.Addr) string {
	return "https://" + netip.AddrPortFrom(address, peerPort).String()
}

// Client makes its calls on one node.
type Client struct {
	Runner driver.Runner
	// prelude is a script that runs before a call.
	prelude string
}

//go:embed call.sh
var callScript string

// failure is in an answer that is an error.
type failure struct {
	Message string `json:"message"`
}

func stream[Request any](ctx context.Context, c Client, method string, request Request, answer io.Writer) error {
	body, err := json.Marshal(request)
	if err == nil {
		err = shell.Pipe(ctx, c.Runner, bytes.NewReader(body), answer, shell.Args(c.prelude+callScript, method)...)
	}
	if err != nil {
		return fmt.Errorf("calling etcd's %s: %w", method, err)
	}
	return nil
}

func call[Answer, Request any](ctx context.Context, c Client, method string, request Request) (answer Answer, err error) {
	var body bytes.Buffer
	if err := stream(ctx, c, method, request, &body); err != nil {
		return answer, err
	}
	var refusal failure
	if err = json.Unmarshal(body.Bytes(), &refusal); refusal.Message != "" {
		err = errors.New(refusal.Message)
	} else if err == nil {
		err = json.Unmarshal(body.Bytes(), &answer)
	}
	if err != nil {
		return answer, fmt.Errorf("calling etcd's %s: %w", method, err)
	}
	return answer, nil
}
