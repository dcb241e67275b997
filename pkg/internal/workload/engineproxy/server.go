// Package engineproxy is the socket of `devk docker-env`. It speaks the API of Docker and of Podman, and passes each request on to
// the user's own engine, with two differences. An image that is made through it is in the cluster before the request ends. And it
// lists, removes and prunes only what was made through it, since minikube's users take that engine for the cluster's own.
//
// It guards against mistakes, and not against its user, who can reach the engine anyway.
package engineproxy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"regexp"
	"slices"
	"strings"
	"time"

	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/workload/images"
)

// Cluster is where images go.
type Cluster interface {
	// Deliver gives the nodes an image of the engine's, under the names that it has there.
	Deliver(ctx context.Context, id string, names []string, blobs images.Blobs) error
	// Withdraw takes such names away from the nodes, unless a pod needs them.
	Withdraw(ctx context.Context, names []string) error
}

// Server serves one cluster from one engine.
type Server struct {
	Engine  Engine
	Cluster Cluster
	// Owner is the value of the label that marks containers, volumes and networks.
	Owner string
	// LedgerPath is the file that lists the images. A label would change an image, and could not mark one that is pulled.
	LedgerPath string
	Log        *slog.Logger
}

// router is a Server that runs.
type router struct {
	api      *api
	labelled labelled
	images   *imageStore
	arrivals arrivals
	buildKit *buildKit
}

// Serve returns when ctx ends, or the listener fails.
func (s Server) Serve(ctx context.Context, listener net.Listener) error {
	engine := newAPI(s.Engine, s.Log)
	defer engine.transport.CloseIdleConnections()
	store := &imageStore{api: engine, ledger: &ledger{path: s.LedgerPath}, cluster: s.Cluster}
	r := router{api: engine, labelled: labelled{api: engine, owner: s.Owner}, images: store, buildKit: newBuildKit(engine, store)}
	r.arrivals = r.buildKit.arrivals
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetUnencryptedHTTP2(true)
	server := &http.Server{
		Handler: r, Protocols: &protocols, ReadHeaderTimeout: time.Minute, ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug),
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	r.buildKit.upgraded = hostnet.NewHandover()
	go func() { _ = server.Serve(r.buildKit.upgraded) }()
	if err := server.Serve(listener); ctx.Err() == nil {
		return fmt.Errorf("serving the engine's socket: %w", err)
	}
	return nil
}

// call is one request.
type call struct {
	w http.ResponseWriter
	r *http.Request
	// prefix has the API's version, and "/libpod" for Podman's own API. The path goes on as /KIND/REST.
	prefix, kind, rest string
}

func newCall(w http.ResponseWriter, r *http.Request) call {
	prefix := regexp.MustCompile(`^(/v\d[^/]*)?(/libpod)?/`).FindString(r.URL.Path)
	kind, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, prefix), "/")
	return call{w: w, r: r, prefix: strings.TrimSuffix(prefix, "/"), kind: kind, rest: rest}
}

func (c call) isLibpod() bool { return strings.HasSuffix(c.prefix, "/libpod") }
func (c call) reads() bool    { return c.r.Method == http.MethodGet || c.r.Method == http.MethodHead }

// isSet reads a switch as the engines do.
func (c call) isSet(parameter string) bool {
	return !slices.Contains([]string{"", "0", "no", "false", "none"}, strings.ToLower(c.r.URL.Query().Get(parameter)))
}

func answer[T any](c call, value T) error {
	c.w.Header().Set("Content-Type", "application/json")
	// A client that has gone cannot be told.
	_ = json.NewEncoder(c.w).Encode(value)
	return nil
}

// refusal is a failure as an engine reports it.
type refusal struct {
	Status  int    `json:"response"`
	Message string `json:"message"`
	Cause   string `json:"cause"`
}

func (r *refusal) Error() string { return r.Message }

func refuse(status int, message string) error {
	return &refusal{Status: status, Message: message, Cause: message}
}

func hasStatus(err error, status int) bool {
	refused, is := errors.AsType[*refusal](err)
	return is && refused.Status == status
}

func fail(w http.ResponseWriter, _ *http.Request, err error) {
	refused, known := errors.AsType[*refusal](err)
	if !known {
		refused = &refusal{Status: http.StatusInternalServerError, Message: "devk: " + err.Error(), Cause: err.Error()}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(refused.Status)
	_ = json.NewEncoder(w).Encode(refused)
}

func (r router) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if err := r.route(newCall(w, request)); err != nil {
		fail(w, request, err)
	}
}

// route refuses all that it does not know, since a request that a later engine adds may remove anything.
func (r router) route(c call) error {
	switch path := strings.TrimSuffix(c.kind+"/"+c.rest, "/"); {
	case strings.HasPrefix(c.r.Header.Get("Content-Type"), "application/grpc") && c.r.ProtoMajor == 2:
		return r.buildKit.serve(c)
	case path == "grpc":
		return r.buildKit.upgrade(c)
	// Only a container that was made here gives the ID of an exec.
	case slices.Contains([]string{"_ping", "version", "info", "auth", "session", "distribution", "exec"}, c.kind), path == "build/cancel":
		return r.api.pass(c, nil)
	case path == "build/prune":
		// The cache of builds is the user's too, and has no labels.
		return answer(c, struct{ SpaceReclaimed int }{})
	case path == "build":
		return r.arrivals.streamed(c, c.r.URL.Query()["t"]...)
	case path == "commit":
		return r.commit(c)
	case path == "events":
		return r.labelled.narrowed(c)
	case path == "system/df" && !c.isLibpod():
		return r.diskUsage(c)
	case path == "system/prune" && c.isLibpod():
		return r.pruneSystem(c)
	case c.kind == "containers", c.kind == "volumes", c.kind == "networks":
		return r.labelled.route(c)
	case c.kind == "images":
		return r.routeImages(c)
	default:
		return unsupported(c)
	}
}

func unsupported(c call) error {
	return refuse(http.StatusForbidden, fmt.Sprintf("devk does not pass %s %s on, since that could reach what was not made here. "+
		"Go back to your own engine with the --unset of devk docker-env or devk podman-env", c.r.Method, c.r.URL.Path))
}

func (r router) routeImages(c call) error {
	query := c.r.URL.Query()
	name, action := c.rest, ""
	if at := strings.LastIndex(c.rest, "/"); at >= 0 {
		name, action = c.rest[:at], c.rest[at+1:]
	}
	switch posts := c.r.Method == http.MethodPost; {
	case c.r.Method == http.MethodDelete:
		return r.images.remove(c)
	case c.reads() && c.rest == "json":
		return r.images.list(c)
	// A script that finds an image may skip its build, so it must find only those that the cluster has.
	case c.reads() && (action == "json" || action == "exists"):
		if _, _, err := r.images.find(c.r.Context(), name); err != nil {
			return err
		}
		return r.api.pass(c, nil)
	case c.reads(), posts && action == "push":
		return r.api.pass(c, nil)
	case posts && c.rest == "prune":
		return r.images.prune(c)
	case posts && c.rest == "create":
		return r.arrivals.streamed(c, withTag(query.Get("fromImage")+query.Get("repo"), query.Get("tag")))
	case posts && c.rest == "pull":
		return r.arrivals.streamed(c, query.Get("reference"))
	case posts && c.rest == "load" && !c.isLibpod():
		return r.arrivals.streamed(c)
	case posts && (c.rest == "load" || c.rest == "import"):
		return r.arrivals.whole(c, query.Get("reference"))
	case posts && action == "tag":
		return r.arrivals.whole(c, withTag(query.Get("repo"), query.Get("tag")))
	default:
		return unsupported(c)
	}
}

// commit keeps the container's label out of the image. The user's own containers of that image would inherit it.
func (r router) commit(c call) error {
	query := c.r.URL.Query()
	if err := r.labelled.check(c.r.Context(), "containers", query.Get("container")); err != nil {
		return err
	}
	query.Add("changes", "LABEL "+ownerLabel+"=none")
	c.r.URL.RawQuery = query.Encode()
	return r.arrivals.whole(c, withTag(query.Get("repo"), query.Get("tag")))
}

func withTag(repository, tag string) string {
	switch {
	case repository == "" || tag == "":
		return repository
	case strings.Contains(tag, ":"):
		return repository + "@" + tag
	default:
		return repository + ":" + tag
	}
}

// review may change an answer on its way to the client.
type review func(*http.Response) error

// forward passes a request on through a transport. see may be nil.
func forward(c call, transport http.RoundTripper, log *slog.Logger, see review) {
	// A build reports its progress while it still reads its context.
	_ = http.NewResponseController(c.w).EnableFullDuplex()
	(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = "http", engineHost, r.In.URL.RawQuery
		},
		Transport: transport, ModifyResponse: see, ErrorHandler: fail, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}).ServeHTTP(c.w, c.r)
}
