package dashboard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/net/websocket"

	"devk/pkg/internal/report/reason"
)

// served is a dashboard in front of a stand-in for Headlamp, which answers with the login that it was sent.
type served struct {
	*Server
	t            *testing.T
	root, cookie string
}

func serve(t *testing.T, tokenErr error) served {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, "headlamp: %s [%s]", r.Header.Get("Authorization"), r.Header.Get("Cookie"))
	})
	mux.Handle(multiplexerPath, websocket.Handler(func(socket *websocket.Conn) {
		_, _ = io.WriteString(socket, socket.Request().Header.Get("Cookie"))
		_, _ = io.Copy(io.Discard, socket)
	}))
	headlamp := httptest.NewServer(mux)
	t.Cleanup(headlamp.Close)
	listener, err := Listen(t.Context(), 0)
	if err != nil {
		t.Fatal(err)
	}
	s := served{t: t, root: "http://" + listener.Addr().String(), Server: Serve(t.Context(), listener, Backend{
		Access: func(context.Context) (Access, error) {
			return Access{netip.MustParseAddrPort(headlamp.Listener.Addr().String()), "secret"}, tokenErr
		},
		Dial: func(ctx context.Context, address netip.AddrPort) net.Conn {
			server, err := new(net.Dialer).DialContext(ctx, "tcp", address.String())
			if err != nil {
				t.Error(err)
			}
			return server
		},
		End: func() {},
		Log: slog.New(slog.DiscardHandler),
	})}
	t.Cleanup(s.Close)
	_, _, header := s.get(s.URL)
	cookie, err := http.ParseSetCookie(header.Get("Set-Cookie"))
	if err != nil || !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode {
		t.Fatalf("the key gave the cookie %v: %v", cookie, err)
	}
	s.cookie = "Cookie: " + cookie.Name + "=" + cookie.Value
	return s
}

func (s served) get(address string, headers ...string) (status int, body string, _ http.Header) {
	s.t.Helper()
	request, _ := http.NewRequestWithContext(s.t.Context(), http.MethodGet, address, nil)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Add(name, value)
	}
	request.Host = request.Header.Get("Host")
	answer, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer answer.Body.Close()
	text, _ := io.ReadAll(answer.Body)
	return answer.StatusCode, string(text), answer.Header
}

func TestTheUserIsLoggedIn(t *testing.T) {
	s := serve(t, nil)
	for _, headers := range [][]string{
		{s.cookie},
		{s.cookie, "Sec-Fetch-Site: none"},
		{s.cookie, "Sec-Fetch-Site: same-origin", "Origin: " + s.root, "Authorization: Bearer stale"},
		{strings.Replace(s.cookie, "=", "=planted; "+strings.TrimPrefix(strings.Split(s.cookie, "=")[0], "Cookie: ")+"=", 1)},
	} {
		status, body, header := s.get(s.root+"/clusters/main/api", headers...)
		if status != http.StatusOK || body != "headlamp: Bearer secret []" || header.Get("X-Frame-Options") != "DENY" {
			t.Errorf("%q: got %d, %q, %v", headers, status, body, header)
		}
	}
}

func TestAllOthersAreRefused(t *testing.T) {
	s := serve(t, nil)
	address, _ := url.Parse(s.root)
	rebound := "Host: other.test:" + address.Port()
	for what, request := range map[string][]string{
		"no cookie":                     {s.root},
		"an empty key":                  {s.root + "/?key="},
		"a wrong key":                   {s.URL + "A"},
		"a wrong cookie":                {s.root, s.cookie + "A"},
		"another dashboard's cookie":    {s.root, serve(t, nil).cookie},
		"another host name":             {s.root, s.cookie, rebound},
		"the key and another host name": {s.URL, rebound},
		"another site":                  {s.root, s.cookie, "Sec-Fetch-Site: cross-site"},
		"a page on another port":        {s.root, s.cookie, "Sec-Fetch-Site: same-site", "Sec-Fetch-Mode: navigate"},
		"another origin":                {s.root, s.cookie, "Origin: http://127.0.0.1:1"},
		"a hidden origin":               {s.root, s.cookie, "Origin: null"},
	} {
		status, body, header := s.get(request[0], request[1:]...)
		if status != http.StatusForbidden || strings.Contains(body, "headlamp") || header.Get("Set-Cookie") != "" {
			t.Errorf("%s: got %d, %q", what, status, body)
		}
	}
}

func TestOnlyTheOneTimeURLIsUsedUp(t *testing.T) {
	s := serve(t, nil)
	var got []int
	for _, address := range []string{s.OneTimeURL, s.OneTimeURL, s.URL} {
		status, _, _ := s.get(address)
		got = append(got, status)
	}
	if fmt.Sprint(got) != "[200 403 200]" {
		t.Errorf("got %v", got)
	}
}

func TestWebSockets(t *testing.T) {
	s := serve(t, nil)
	dial := func(origin string) (*websocket.Conn, error) {
		config, _ := websocket.NewConfig(strings.Replace(s.root, "http", "ws", 1)+multiplexerPath, origin)
		config.Header.Set("Cookie", strings.TrimPrefix(s.cookie, "Cookie: "))
		return config.DialContext(t.Context())
	}
	if _, err := dial("http://127.0.0.1:1"); err == nil {
		t.Error("a page on another port has opened a WebSocket")
	}
	socket, err := dial(s.root)
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	var first string
	if err := websocket.Message.Receive(socket, &first); err != nil || first != multiplexerCookie+"=secret" {
		t.Errorf("got %q, %v", first, err)
	}
	s.Close()
	if err := websocket.Message.Receive(socket, &first); err == nil {
		t.Error("the WebSocket has outlasted the server")
	}
}

func TestAStoppedClusterIsExplained(t *testing.T) {
	s := serve(t, errors.New("stopped"))
	if status, body, _ := s.get(s.root, s.cookie); status != http.StatusBadGateway || !strings.Contains(body, "devk status") {
		t.Errorf("got %d, %q", status, body)
	}
}

func TestATakenPortIsNamed(t *testing.T) {
	address, _ := url.Parse(serve(t, nil).root)
	var port uint16
	_, _ = fmt.Sscan(address.Port(), &port)
	if _, err := Listen(t.Context(), port); !reason.PortTaken.Is(err) {
		t.Errorf("got %v", err)
	}
}
