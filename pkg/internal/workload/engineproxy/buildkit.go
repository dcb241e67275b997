package engineproxy

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"devk/pkg/internal/network/hostnet"
)

const (
	controlService = "/moby.buildkit.v1.Control/"
	// grpcPrefixSize is that of the flag and the length before each message.
	grpcPrefixSize = 5
	grpcInternal   = "13"
)

// buildKit passes on the gRPC by which today's `docker build` talks to the engine's BuildKit.
type buildKit struct {
	api       *api
	arrivals  arrivals
	transport *http.Transport
	// upgraded takes the connections that have gone over to HTTP/2.
	upgraded *hostnet.Handover
}

func newBuildKit(engine *api, store *imageStore) *buildKit {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	b := &buildKit{api: engine}
	b.arrivals = arrivals{store, b.openBlob}
	b.transport = &http.Transport{DialContext: b.dial, Protocols: &protocols, DisableCompression: true, IdleConnTimeout: 5 * time.Second}
	return b
}

// buffered is a connection of which more may have been read than its upgrade.
type buffered struct {
	net.Conn
	data *bufio.Reader
}

func (b buffered) Read(into []byte) (int, error) { return b.data.Read(into) }

// dial asks for HTTP/2 as clients do. An engine that no longer has that request takes HTTP/2 at once.
func (b *buildKit) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	connection, err := b.api.engine.Dial(ctx)
	if err != nil {
		return nil, err
	}
	request := &http.Request{
		Method: http.MethodPost, URL: &url.URL{Host: engineHost, Path: "/grpc"},
		Header: http.Header{"Connection": {"Upgrade"}, "Upgrade": {"h2c"}},
	}
	data := bufio.NewReader(connection)
	if err = request.Write(connection); err == nil {
		response, err := http.ReadResponse(data, request) //nolint:bodyclose // Its body is the connection.
		if err == nil && response.StatusCode == http.StatusSwitchingProtocols {
			return buffered{connection, data}, nil
		}
	}
	_ = connection.Close()
	return b.api.engine.Dial(ctx)
}

// upgrade takes a connection over, so that each of its calls comes to serve.
func (b *buildKit) upgrade(c call) error {
	if b.api.engine.IsPodman {
		return b.api.pass(c, nil)
	}
	connection, data, err := http.NewResponseController(c.w).Hijack()
	if err != nil {
		return fmt.Errorf("going over to HTTP/2: %w", err)
	}
	// A client that has gone is noticed at the next read.
	_, _ = io.WriteString(connection, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n\r\n")
	early, _ := data.Peek(data.Reader.Buffered())
	b.upgraded.Give(buffered{connection, bufio.NewReader(io.MultiReader(bytes.NewReader(bytes.Clone(early)), connection))})
	return nil
}

func (b *buildKit) serve(c call) error {
	switch c.r.URL.Path {
	case controlService + "Solve":
		return b.solve(c)
	case controlService + "Prune", controlService + "UpdateBuildHistory":
		// The cache and the history of builds are the user's too. These calls end as ones that had nothing to remove.
		header := c.w.Header()
		header.Set("Content-Type", "application/grpc")
		header.Set(http.TrailerPrefix+"Grpc-Status", "0")
		if strings.HasSuffix(c.r.URL.Path, "History") {
			_, _ = c.w.Write(make([]byte, grpcPrefixSize))
		}
		_ = http.NewResponseController(c.w).Flush()
	default:
		forward(c, b.transport, b.api.log, nil)
	}
	return nil
}

// solve is a build. Its answer waits until the cluster has the image.
func (b *buildKit) solve(c call) error {
	request, err := io.ReadAll(c.r.Body)
	if err != nil {
		return fmt.Errorf("reading a build's request: %w", err)
	}
	c.r.Body = io.NopCloser(bytes.NewReader(request))
	arrived, err := b.arrivals.begin(c.r.Context(), exportedNames(request))
	if err != nil {
		return err
	}
	forward(c, b.transport, b.api.log, func(response *http.Response) error {
		body, err := io.ReadAll(response.Body)
		if err != nil {
			return fmt.Errorf("reading a build's result: %w", err)
		}
		if response.Body = io.NopCloser(bytes.NewReader(body)); response.Trailer.Get("Grpc-Status") != "0" {
			return nil
		}
		arrived.ids, arrived.exact = exportedIDs(body), true
		if err := b.arrivals.finish(c.r.Context(), arrived); err != nil {
			response.Trailer.Set("Grpc-Status", grpcInternal)
			response.Trailer.Set("Grpc-Message", url.PathEscape("devk: "+err.Error()))
		}
		return nil
	})
	return nil
}

// exportedNames reads the names of the image from a SolveRequest, which has had two places for them.
func exportedNames(request []byte) (names []string) {
	const exporterAttrs, exporters, attrsOfExporter = 4, 13, 2
	message := request[min(len(request), grpcPrefixSize):]
	all := []map[string]string{stringMap(message, exporterAttrs)}
	for _, exporter := range bytesFields(message, exporters) {
		all = append(all, stringMap(exporter, attrsOfExporter))
	}
	for _, attrs := range all {
		names = append(names, strings.Split(attrs["name"], ",")...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// exportedIDs reads a SolveResponse. Which of the two digests is the image's ID depends on the engine's store.
func exportedIDs(response []byte) []string {
	const exporterResponse = 1
	result := stringMap(response[min(len(response), grpcPrefixSize):], exporterResponse)
	return []string{bareID(result["containerimage.digest"]), bareID(result["containerimage.config.digest"])}
}

// fields returns the encoded values of one field of a protobuf message, as far as that is well formed.
func fields(message []byte, wanted protowire.Number, wantedKind protowire.Type) (values [][]byte) {
	for {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return values
		}
		if number == wanted && kind == wantedKind {
			_, _, tagSize := protowire.ConsumeTag(message)
			values = append(values, message[tagSize:size])
		}
		message = message[size:]
	}
}

func bytesFields(message []byte, wanted protowire.Number) [][]byte {
	values := fields(message, wanted, protowire.BytesType)
	for i := range values {
		values[i], _ = protowire.ConsumeBytes(values[i])
	}
	return values
}

func stringMap(message []byte, number protowire.Number) map[string]string {
	const key, value = 1, 2
	all := map[string]string{}
	for _, pair := range bytesFields(message, number) {
		all[string(bytes.Join(bytesFields(pair, key), nil))] = string(bytes.Join(bytesFields(pair, value), nil))
	}
	return all
}
