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
		Files: []File{{Path: "/usr/local/share/ca-certificates/devk.crt", Data: certificates}},
		Script: `if [ -s /usr/local/share/ca-certificates/devk.crt ] || [ -n "$updating" ]; then
	update-ca-certificates >&2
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
