package engineproxy

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// engineHost stands in URLs, which need a host even on a socket.
const engineHost = "engine"

// api is the way to the user's engine.
type api struct {
	engine    Engine
	transport *http.Transport
	log       *slog.Logger
}

func newAPI(engine Engine, log *slog.Logger) *api {
	return &api{engine: engine, log: log, transport: &http.Transport{
		DialContext:        func(ctx context.Context, _, _ string) (net.Conn, error) { return engine.Dial(ctx) },
		DisableCompression: true, IdleConnTimeout: 5 * time.Second, MaxIdleConnsPerHost: 8,
	}}
}

// pass hands a request to the engine. Its failures have been answered, so it returns nil.
func (a *api) pass(c call, see review) error {
	forward(c, a.transport, a.log, see)
	return nil
}

// ask makes a request of devk's own. Both engines have Docker's API at the paths with no prefix.
func ask[T any](ctx context.Context, a *api, method, path string, query url.Values) (value T, _ error) {
	address := url.URL{Scheme: "http", Host: engineHost, Path: path, RawQuery: query.Encode()}
	request, err := http.NewRequestWithContext(ctx, method, address.String(), nil)
	if err != nil {
		return value, err
	}
	response, err := a.transport.RoundTrip(request)
	if err != nil {
		return value, fmt.Errorf("asking the engine: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		refused := &refusal{Message: response.Status}
		_ = json.NewDecoder(response.Body).Decode(refused)
		refused.Status = response.StatusCode
		return value, refused
	}
	if err := json.NewDecoder(response.Body).Decode(&value); err != nil {
		return value, fmt.Errorf("reading the engine's answer for %s: %w", path, err)
	}
	return value, nil
}

// object is a JSON object, of which all that devk does not know stays as it is.
type object map[string]json.RawMessage

// field is zero if the object has none of that name and type. The engines do not care about the case of a name.
func field[T any](o object, name string) (value T) {
	for key, raw := range o {
		if strings.EqualFold(key, name) {
			_ = json.Unmarshal(raw, &value)
		}
	}
	return value
}

// setField is for strings, and lists and maps of those or of objects, which always encode.
func setField[T any](o object, name string, value T) {
	for key := range o {
		if strings.EqualFold(key, name) {
			delete(o, key)
		}
	}
	o[name], _ = json.Marshal(value)
}

// editing returns what changes the body of an answer that is a success.
func editing[T any](edit func(T) T) review {
	return func(response *http.Response) error {
		if response.StatusCode != http.StatusOK {
			return nil
		}
		var value T
		if err := json.NewDecoder(response.Body).Decode(&value); err != nil {
			return fmt.Errorf("reading the engine's list: %w", err)
		}
		body, err := json.Marshal(edit(value))
		replaceBody(response, body)
		return err
	}
}

func replaceBody(response *http.Response, body []byte) {
	_ = response.Body.Close()
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	response.Header.Set("Content-Length", strconv.Itoa(len(body)))
}
