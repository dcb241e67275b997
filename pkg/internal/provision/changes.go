package provision

import (
	"context"
	"strings"

	"devk/pkg/driver"
	"devk/pkg/internal/proxy"
	"devk/pkg/internal/shell"
)

// EnvironmentLine sets a variable in a systemd environment file, which unlike a unit leaves % alone.
func EnvironmentLine(name, value string) string {
	return name + `="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`", "\n", "").Replace(value) + "\"\n"
}

// Proxy gives containerd the proxy settings, or takes them away.
func Proxy(settings proxy.Settings) Change {
	var lines strings.Builder
	for _, variable := range settings.InForce() {
		lines.WriteString(EnvironmentLine(variable.Name, variable.Value))
	}
	return Change{
		Name:   "proxy",
		Files:  []File{{Path: "/etc/devk/proxy.env", Data: lines.String(), Secret: true}},
		Script: `if [ -s /etc/devk/proxy.env ] || [ -n "$updating" ]; then systemctl restart containerd; fi`,
	}
}

// Trust makes the node trust more certificate authorities, given as PEM.
func Trust(certificates string) Change {
	return Change{
		Name:  "trust",
		Files: []File{{Path: "/etc/devk/trusted.crt", Data: certificates}},
		// Each family of distributions has a place of its own: Red Hat's, SUSE's, Flatcar's and Debian's.
		Script: `if [ -s /etc/devk/trusted.crt ] || [ -n "$updating" ]; then
	place=/usr/local/share/ca-certificates/devk.crt update=update-ca-certificates
	if [ -d /etc/pki/ca-trust/source/anchors ]; then
		place=/etc/pki/ca-trust/source/anchors/devk.crt update=update-ca-trust
	elif [ -d /etc/pki/trust/anchors ]; then
		place=/etc/pki/trust/anchors/devk.crt
	elif [ ! -w /usr/local ]; then
		place=/etc/ssl/certs/devk.pem
	fi
	install -D -m 644 /etc/devk/trusted.crt $place
	$update >&2
	systemctl restart containerd
fi`,
	}
}

// CurrentProxy reads back the settings that Proxy last gave a node.
func CurrentProxy(ctx context.Context, runner driver.Runner) (proxy.Settings, error) {
	output, err := shell.Output(ctx, runner, "set -a; . /etc/devk/proxy.env; env")
	return proxy.FromEnv(func(name string) string {
		_, rest, _ := strings.Cut("\n"+output, "\n"+name+"=")
		value, _, _ := strings.Cut(rest, "\n")
		return value
	}), err
}
