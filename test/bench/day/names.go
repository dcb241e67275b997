package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"devk/test/bench/contest"
)

const (
	requests = 500
	// addedTarget is in milliseconds.
	addedTarget = 2.0
	direct      = "direct, to the NodePort"
	byName      = "web.default.devk.localhost:7080"
)

// way is one way to ask for the app's page. The app closes each connection, so a direct request always makes a new one.
type way struct {
	name, url string
	client    *http.Transport
}

func (w way) time(ctx context.Context) (milliseconds float64, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, w.url, nil)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	answer, err := w.client.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer answer.Body.Close()
	if page, err := io.ReadAll(answer.Body); err != nil || !strings.HasPrefix(string(page), "Hello") {
		return 0, errors.Join(err, fmt.Errorf("%s answered %s %q", w.url, answer.Status, page))
	}
	return time.Since(began).Seconds() * 1000, nil
}

func compareRequests(ctx context.Context) error {
	if err := contest.InTurn(ctx, []string{"devk", "image", "load", os.Getenv("TOOLBOX_ARCHIVE")},
		kubectl("devk", "apply", "--filename=examples/web.yaml"), kubectl("devk", "rollout", "status", "deployment/web")); err != nil {
		return err
	}
	node, nodeErr := contest.Execute(ctx, nil, "devk", "ip")
	authority, authorityErr := contest.Execute(ctx, nil, "devk", "tunnel", "ca")
	certificate, err := os.ReadFile(authority)
	if err := errors.Join(nodeErr, authorityErr, err); err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	// Go does not resolve names under localhost by itself.
	loopback := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:7080")
	}
	secure := &http.Transport{DialContext: loopback, TLSClientConfig: &tls.Config{RootCAs: roots}}
	ways := []way{
		{direct, "http://" + node + ":30080", new(http.Transport)},
		{"by name, a new connection", "http://" + byName, &http.Transport{DialContext: loopback, DisableKeepAlives: true}},
		{"by name, kept alive", "http://" + byName, &http.Transport{DialContext: loopback}},
		{"by name, HTTPS, kept alive", "https://" + byName, secure},
	}
	missed := timeWays(ctx, "With a route to the node", ways)
	// This leaves the tunnel only the engine's exec, as under Docker Desktop. The direct request is still there to compare with.
	const rules = `table ip bench { chain output { type filter hook output priority 0
		ip daddr %s tcp dport != { 8443, 30080 } reject; }; }`
	if _, err := contest.Execute(ctx, strings.NewReader(fmt.Sprintf(rules, node)), "nft", "-f", "-"); err != nil {
		return err
	}
	return errors.Join(missed, timeWays(ctx, "Through the engine's exec, as with no route", ways),
		contest.InTurn(ctx, []string{"nft", "delete", "table", "ip", "bench"}, kubectl("devk", "delete", "--filename=examples/web.yaml")))
}

// timeWays takes the ways in turn, so that a busy moment falls on all of them.
func timeWays(ctx context.Context, title string, ways []way) (missed error) {
	if err := contest.InTurn(ctx, []string{"devk", "tunnel", "--detach", "--port=7080"}); err != nil {
		return err
	}
	defer func() { missed = errors.Join(missed, contest.InTurn(ctx, []string{"devk", "tunnel", "--stop"})) }()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if _, err := ways[0].time(ctx); err == nil {
			break
		}
	}
	var results contest.Results
	for range requests {
		for _, w := range ways {
			took, err := w.time(ctx)
			if err != nil {
				return err
			}
			results.Add(w.name, "ms", took)
		}
	}
	fmt.Printf("%s (median of %d requests; the target adds under %g ms)\n", title, requests, addedTarget)
	for _, w := range ways {
		w.client.CloseIdleConnections()
		added := results.Median(w.name, "ms") - results.Median(direct, "ms")
		fmt.Printf("  %-28s %5.2f ms  %+5.2f\n", w.name, results.Median(w.name, "ms"), added)
		if added >= addedTarget {
			missed = errors.Join(missed, fmt.Errorf("missed the target for a request %s", w.name))
		}
	}
	return missed
}
