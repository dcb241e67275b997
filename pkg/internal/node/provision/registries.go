package provision

import (
	_ "embed"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"devk/pkg/internal/sys/shell"
)

const hostsDir = "/etc/containerd/certs.d"

//go:embed hosts.sh
var hostsScript string

// RegistryHosts says where containerd finds one registry: at each mirror in turn, and last at Server.
type RegistryHosts struct {
	Registry string
	Mirrors  []Mirror
	Server   string
}

// Mirror is a URL that stands in for a registry.
type Mirror struct {
	URL        string
	SkipVerify bool
}

// Registries sets mirrors of Docker Hub, and the registries that may have a bad certificate or no TLS.
func Registries(mirrors, insecure []string) Change {
	var all []RegistryHosts
	hub := RegistryHosts{Registry: "docker.io", Server: "https://registry-1.docker.io"}
	for _, mirror := range mirrors {
		parsed, err := url.Parse(mirror)
		hub.Mirrors = append(hub.Mirrors, Mirror{mirror, err == nil && slices.Contains(insecure, parsed.Host)})
	}
	for _, host := range insecure {
		all = append(all, RegistryHosts{Registry: host, Mirrors: []Mirror{{"https://" + host, true}}, Server: "http://" + host})
	}
	if len(mirrors) > 0 {
		all = append(all, hub)
	}
	return Hosts("registries", all)
}

// Hosts writes a hosts.toml for each registry, and removes those that the same
// change wrote before. containerd reads them at each pull.
func Hosts(name string, registries []RegistryHosts) Change {
	change := Change{Name: name}
	mark, keep := "# Written by devk: "+name, " "
	for _, registry := range registries {
		text := fmt.Sprintf("%s\nserver = %q\n", mark, registry.Server)
		for _, mirror := range registry.Mirrors {
			text += fmt.Sprintf("\n[host.%q]\ncapabilities = [\"pull\", \"resolve\"]\nskip_verify = %t\n", mirror.URL, mirror.SkipVerify)
		}
		file := File{Path: strings.Join([]string{hostsDir, registry.Registry, "hosts.toml"}, "/"), Data: text}
		change.Files, keep = append(change.Files, file), keep+file.Path+" "
	}
	change.Script = shell.Vars("mark", mark, "keep", keep) + hostsScript
	return change
}
