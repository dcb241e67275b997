package clusterfile

import (
	"net/netip"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"devk/pkg/internal/profile"
	"devk/pkg/internal/reason"
)

func (r *reader) cluster(root *yaml.Node) (File, error) {
	entries, err := r.pairs(root, 0)
	if err != nil {
		return File{}, err
	}
	if err := r.refuseForeign(entries); err != nil {
		return File{}, err
	}
	// As in a Compose file, x- keys are a place for anchors.
	entries = slices.DeleteFunc(entries, func(entry pair) bool { return strings.HasPrefix(entry.key.Value, "x-") })

	var file File
	var nodes *yaml.Node
	known := r.clusterFields()
	known["name"] = r.text(func(text string, _ int) error {
		file.Name = text
		return profile.CheckName(text)
	})
	known["nodes"] = func(value *yaml.Node) error {
		nodes = value
		return nil
	}
	if err := r.dispatch(entries, known); err != nil {
		return File{}, err
	}
	if err := r.judge(r.settings); err != nil {
		return File{}, err
	}
	file.Values = valuesOf(r.settings)
	if nodes != nil {
		if file.Nodes, err = r.nodes(nodes, file.Values); err != nil {
			return File{}, err
		}
	}
	return file, nil
}

// refuseForeign names the files that are mistaken for devk's.
func (r *reader) refuseForeign(entries []pair) error {
	for _, entry := range entries {
		switch key, value := entry.key.Value, entry.value.Value; {
		case key == "kind" && value == "Cluster", key == "apiVersion" && strings.HasPrefix(value, "kind."):
			return r.at(entry.key.Line, reason.Usage.New("This is a cluster file of kind, not of devk").
				WithFix("Convert it with the table under \"From kind\" on the page \"The cluster file\" of the manual."))
		case key == "apiVersion":
			return r.at(entry.key.Line, reason.Usage.New("This is a Kubernetes object, not a cluster file").WithFix(seeManual))
		}
	}
	return nil
}

func (r *reader) clusterFields() fields {
	asTyped := func(text string) string { return text }
	one := func(flag string, convert func(string) string) visit {
		return r.text(func(text string, line int) error { return r.set(flag, convert(text), line) })
	}
	list := func(flag string, convert func(string) string) visit {
		return r.replacing(r.texts(func(text string, line int) error { return r.set(flag, convert(text), line) }), flag)
	}
	// A name has none of the marks of a path.
	nameOrPath := func(marks string) func(string) string {
		return func(text string) string {
			if strings.ContainsAny(text, marks) {
				return r.locate(text)
			}
			return text
		}
	}
	ssh := fields{"user": one("ssh-user", asTyped), "port": one("ssh-port", asTyped), "key": one("ssh-key", r.locate), "bastion": one("ssh-bastion", asTyped)}
	return fields{
		"driver":               one("driver", asTyped),
		"kubernetesVersion":    one("kubernetes-version", asTyped),
		"cpus":                 one("cpus", asTyped),
		"memory":               one("memory", asTyped),
		"podCIDR":              one("pod-network-cidr", asTyped),
		"serviceCIDR":          one("service-cluster-ip-range", asTyped),
		"dnsDomain":            one("dns-domain", asTyped),
		"ipFamily":             one("ip-family", asTyped),
		"nodePortRange":        one("node-port-range", asTyped),
		"controlPlaneEndpoint": one("control-plane-endpoint", asTyped),
		"installPrefix":        one("install-prefix", asTyped),
		"cni":                  one("cni", nameOrPath(`/\.`)),
		"networkPolicy":        one("network-policy", truth),
		"admissionPlugins":     list("admission-plugins", asTyped),
		"addons":               list("addons", nameOrPath(`/\.`)),
		"ports":                list("ports", asTyped),
		"certificateNames":     r.replacing(r.texts(r.certificateName), "apiserver-names", "apiserver-ips"),
		"featureGates": r.replacing(r.table(func(name, text string, line int) error {
			return r.set("feature-gates", name+"="+truth(text), line)
		}), "feature-gates"),
		"extraConfig": r.replacing(r.extraConfig, "extra-config"),
		"ssh":         func(value *yaml.Node) error { return r.object(value, ssh) },
	}
}

// truth turns YAML's older words for a Boolean into those that flags take.
func truth(text string) string {
	switch strings.ToLower(text) {
	case "yes", "on":
		return "true"
	case "no", "off":
		return "false"
	default:
		return text
	}
}

// replacing gives the flags an empty value, which clears them, if read gives them none.
func (r *reader) replacing(read visit, flags ...string) visit {
	return func(value *yaml.Node) error {
		err := read(value)
		for _, flag := range flags {
			if err == nil && !slices.ContainsFunc(r.settings, func(s setting) bool { return s.flag == flag }) {
				err = r.at(value.Line, r.set(flag, "", value.Line))
			}
		}
		return err
	}
}

func (r *reader) certificateName(text string, line int) error {
	if _, err := netip.ParseAddr(text); err == nil {
		return r.set("apiserver-ips", text, line)
	}
	return r.set("apiserver-names", text, line)
}

func (r *reader) extraConfig(value *yaml.Node) error {
	known := fields{}
	for _, component := range append(nodeComponents(), profile.KubeProxy) {
		known[component] = r.table(func(key, text string, line int) error {
			argument, err := extraOption(component, key, text)
			if err != nil {
				return err
			}
			return r.set("extra-config", argument, line)
		})
	}
	return r.object(value, known)
}

func extraOption(component, key, value string) (string, error) {
	if strings.Contains(key, "=") {
		return "", reason.Usage.New("The key \"{key}\" has an equals sign", "key", shorten(key)).WithFix("Write it as KEY: VALUE.")
	}
	return component + "." + key + "=" + value, nil
}
