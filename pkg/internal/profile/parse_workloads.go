package profile

import (
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"devk/pkg/driver"
	"devk/pkg/internal/addons"
	"devk/pkg/internal/reason"
)

func defaultAddons() map[string]bool {
	enabled := map[string]bool{}
	for _, addon := range addons.All() {
		if addon.Default {
			enabled[addon.Name] = true
		}
	}
	return enabled
}

// SetAddon records whether an addon is enabled, and leaves other copies of the spec alone.
func (s *Spec) SetAddon(name string, enabled bool) {
	changed := map[string]bool{name: true}
	maps.Copy(changed, s.Addons)
	if changed[name] = enabled; !enabled {
		delete(changed, name)
	}
	s.Addons = changed
}

func applyInstallAddons(spec *Spec, values []string) error {
	install, err := strconv.ParseBool(values[len(values)-1])
	for name := range defaultAddons() {
		// Only its own flag turns a protection off.
		if name != networkPolicyAddon {
			spec.SetAddon(name, install)
		}
	}
	return err
}

func applyAddons(spec *Spec, values []string) error {
	for _, name := range SplitList(values) {
		addon, err := addons.Find(name)
		if err == nil {
			err = addon.Check()
		}
		if err != nil {
			return err
		}
		spec.SetAddon(addon.Name, true)
	}
	return nil
}

func parseRegistryPort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, reason.Usage.New("--{flag} is not valid", "flag", "registry-port").WithFix("Pass one such as {example}.", "example", "5001")
	}
	return uint16(port), nil
}

const hostAndPort = `^([a-z0-9]([a-z0-9.-]*[a-z0-9])?|\[[0-9a-f:]+\])(:\d{1,5})?$`

func parseRegistryMirror(text string) (string, error) {
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	// The value is left out of the error, in case it has a password.
	parsed, err := url.Parse(text)
	if err != nil || parsed.User != nil || !regexp.MustCompile(hostAndPort).MatchString(strings.ToLower(parsed.Host)) || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return "", reason.Usage.New("--{flag} is not valid", "flag", "registry-mirror").WithFix("Pass one such as {example}.", "example", "https://mirror.example:5000")
	}
	return parsed.Scheme + "://" + strings.ToLower(parsed.Host) + strings.TrimRight(parsed.EscapedPath(), "/"), nil
}

func parseInsecureRegistry(text string) (string, error) {
	host := strings.TrimRight(strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(text), "https://"), "http://"), "/")
	if !regexp.MustCompile(hostAndPort).MatchString(host) {
		return "", reason.Usage.New("--{flag} is not valid", "flag", "insecure-registry").WithFix("Name each registry as HOST[:PORT]. containerd takes no ranges.")
	}
	return host, nil
}

// ParseMount reads HOST:NODE[:ro]. The host's part may have colons of its own.
func ParseMount(text string) (mount driver.Mount, err error) {
	text, mount.ReadOnly = strings.CutSuffix(strings.TrimSuffix(text, ":rw"), ":ro")
	colon := strings.LastIndex(text, ":/")
	if colon < 1 {
		return mount, reason.Usage.New("\"{value}\" is not HOST_FOLDER:/NODE_FOLDER", "value", text).WithFix("Pass one such as {example}.", "example", "./src:/src")
	}
	mount.Node = path.Clean(text[colon+1:])
	for _, vital := range []string{"/bin", "/dev", "/etc", "/lib", "/opt/cni", "/proc", "/run", "/sbin", "/sys", "/tmp", "/usr/bin", "/usr/lib", "/usr/local", "/var/lib", "/var/log"} {
		if strings.HasPrefix(vital+"/", strings.TrimSuffix(mount.Node, "/")+"/") {
			return mount, reason.Usage.New("A mount at {path} would hide the node's own files", "path", mount.Node).WithFix("Pass one such as {example}.", "example", "./src:/src")
		}
	}
	if mount.Host, err = filepath.Abs(text[:colon]); err != nil {
		return mount, err
	}
	if info, err := os.Stat(mount.Host); err != nil || !info.IsDir() {
		return mount, reason.Usage.New("{path} is not a folder", "path", mount.Host).Because(err).WithFix("Check the path.")
	}
	return mount, nil
}

func applyMounts(spec *Spec, values []string) error {
	spec.Mounts = nil
	for _, text := range values {
		if text == "" {
			continue
		}
		mount, err := ParseMount(text)
		if err != nil {
			return err
		}
		// The last one for a folder counts, as with any flag.
		spec.Mounts = append(slices.DeleteFunc(spec.Mounts, func(old driver.Mount) bool { return old.Node == mount.Node }), mount)
	}
	return nil
}
