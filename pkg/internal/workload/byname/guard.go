package byname

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// hostOf returns the name in a Host header, as routes have it.
func hostOf(header string) string {
	if host, _, err := net.SplitHostPort(header); err == nil {
		header = host
	}
	return strings.TrimSuffix(strings.ToLower(header), ".")
}

// ParseOrigin returns a site as browsers name it in the header Origin. It is false for anything but a scheme, a host and a port.
func ParseOrigin(text string) (string, bool) {
	site, err := url.Parse(strings.ToLower(strings.TrimSuffix(text, "/")))
	if err != nil || site.Hostname() == "" || strings.Contains(site.Host, "*") || site.String() != site.Scheme+"://"+site.Host {
		return "", false
	}
	usual, known := map[string]string{"http": ":80", "https": ":443"}[site.Scheme]
	return strings.TrimSuffix(site.String(), usual), known
}

// fromAnotherSite reports whether a browser has sent a request for a page that is none of the cluster's apps, and that the user
// has not allowed. Any page on the web can have a browser send requests to the loopback, where apps seldom ask for a login.
// To follow a link is allowed, since the page that has the link learns nothing by it.
func fromAnotherSite(r *http.Request, allowed []string, isApp func(hostAndPort string) bool) bool {
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	followsLink := r.Header.Get("Sec-Fetch-Mode") == "navigate" && r.Header.Get("Sec-Fetch-Dest") == "document" &&
		(r.Method == http.MethodGet || r.Method == http.MethodHead)
	if site == "same-origin" || site == "none" || site == "" && origin == "" || followsLink {
		return false
	}
	// An image or a script is fetched with no Origin. A page can withhold its Referer, but cannot forge it.
	page, err := url.Parse(cmp.Or(origin, r.Referer()))
	if err != nil || page.Host == "" {
		return site != "same-site"
	}
	return page.Host != r.Host && !isApp(page.Host) && !slices.Contains(allowed, page.Scheme+"://"+page.Host)
}
