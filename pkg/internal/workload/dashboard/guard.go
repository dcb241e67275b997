// Package dashboard serves Headlamp on this computer's loopback, logged in as an administrator, to one user alone.
package dashboard

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"io"
	"net/http"
	"net/netip"
	"strconv"
	"sync/atomic"
)

// keyParameter is the part of a URL's query that lets a browser in.
const keyParameter = "key"

// entrance sends a browser on to the dashboard. A redirect would not do: after a link on
// another site, the browser would keep the new cookie from the request that follows.
const entrance = `<!doctype html><title>devk</title><meta http-equiv="refresh" content="0; url=/"><a href="/">Dashboard</a>` + "\n"

// guard passes on only the requests of a browser that has shown a key, and only those that the dashboard's own pages have made.
type guard struct {
	address netip.AddrPort
	// key is in the URL that is printed. ticket works once, and is for a URL that other users may see in the list of processes.
	key, ticket string
	ticketUsed  atomic.Bool
	// session is the value of the cookie that either is exchanged for.
	session string
	next    http.Handler
}

func newGuard(address netip.AddrPort, next http.Handler) *guard {
	return &guard{address: address, key: rand.Text(), ticket: rand.Text(), session: rand.Text(), next: next}
}

func (g *guard) url(key string) string {
	return "http://" + g.address.String() + "/?" + keyParameter + "=" + key
}

func (g *guard) port() string { return strconv.Itoa(int(g.address.Port())) }

// cookieName has the port in it, since a browser keeps one set of cookies for all the ports of an address.
func (g *guard) cookieName() string { return "devk-dashboard-" + g.port() }

// strangerKey marks the context of a connection that another user of this computer has opened.
type strangerKey struct{}

func withStranger(ctx context.Context) context.Context {
	return context.WithValue(ctx, strangerKey{}, true)
}

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Frame-Options", "DENY")
	w.Header().Set("Referrer-Policy", "same-origin")
	switch {
	case r.Context().Value(strangerKey{}) != nil:
		http.Error(w, "This dashboard belongs to another user of this computer.", http.StatusForbidden)
	case !g.isOwnHost(r.Host):
		http.Error(w, "The dashboard does not answer to this host name.", http.StatusForbidden)
	case r.Method == http.MethodGet && r.URL.Path == "/" && g.takeKey(r.URL.Query().Get(keyParameter)):
		http.SetCookie(w, &http.Cookie{
			Name: g.cookieName(), Value: g.session, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode,
		})
		w.Header().Set("Cache-Control", "no-store")
		_, _ = io.WriteString(w, entrance)
	case isFromAnotherPage(r):
		http.Error(w, "The dashboard takes no requests from other pages.", http.StatusForbidden)
	case !g.hasSession(r):
		http.Error(w, "Open the URL that devk dashboard has printed.", http.StatusForbidden)
	default:
		g.next.ServeHTTP(w, r)
	}
}

// isOwnHost turns away a page whose own name has been made to resolve to the loopback.
func (g *guard) isOwnHost(host string) bool {
	return host == g.address.String() || host == "localhost:"+g.port()
}

func (g *guard) takeKey(shown string) bool {
	return isSame(shown, g.key) || isSame(shown, g.ticket) && g.ticketUsed.CompareAndSwap(false, true)
}

// hasSession looks at every cookie of the name, since a page on another port can add one.
func (g *guard) hasSession(r *http.Request) bool {
	for _, cookie := range r.CookiesNamed(g.cookieName()) {
		if isSame(cookie.Value, g.session) {
			return true
		}
	}
	return false
}

// isFromAnotherPage is needed beside the cookie, which browsers also send for a page on another port of the loopback.
// A WebSocket's request names only its origin, and a plain link's only its site.
func isFromAnotherPage(r *http.Request) bool {
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	return site != "" && site != "none" && site != "same-origin" || origin != "" && origin != "http://"+r.Host
}

func isSame(shown, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(shown), []byte(secret)) == 1
}
