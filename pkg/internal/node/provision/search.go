package provision

import (
	_ "embed"
	"strings"

	"devk/pkg/internal/sys/shell"
)

//go:embed search.sh
var searchScript string

// AsTypedDomain is a search domain under which CoreDNS looks a name up as it was typed. See search.sh for its use.
const AsTypedDomain = "as-typed.devk.internal"

// Search sets the domains that pods search, at every boot. With none given, pods search those of the node.
func Search(domains []string) Change {
	script := shell.Vars("domains", strings.Join(domains, " "), "as_typed", AsTypedDomain) + withoutComments(searchScript)
	return service("search", "The domains that pods search", "", script)
}

// RefreshSearch is a script that applies what Search has written. It does not wait, since DNS may not answer.
func RefreshSearch(domains []string) string {
	const restart = "systemctl restart --no-block devk-search"
	if len(domains) > 0 {
		return restart
	}
	return "if grep -qs '^search ' /etc/resolv.conf; then " + restart + "; fi"
}
