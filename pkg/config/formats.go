package config

import (
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Shape is how many values a setting takes.
type Shape int

// The shapes.
const (
	// Single takes one value. If it is given again, the last counts.
	Single Shape = iota
	// List takes items with commas between them, and may be repeated.
	List
	// Repeated takes one item each time, since an item may have a comma in it.
	Repeated
)

// The types of value that hold a path of this computer.
const (
	PathType       = "path"
	NameOrPathType = "name|path"
	MountType      = "host:node"
)

// The types of value that are whole documents.
const (
	YAMLType = "yaml"
	TOMLType = "toml"
)

// BoolType is that of a setting whose flag needs no value.
const BoolType = "bool"

// Format is how one kind of value is written.
type Format struct {
	// Type names the value in help.
	Type    string
	Example string
	Shape   Shape
	// Editable is true of a list that takes Edits.
	Editable bool

	parse func(values []string) (reflect.Value, error)
	show  func(field reflect.Value) []string
	// key says which item an edit replaces. If it is nil, that is the text before any equals sign.
	key func(item string) string
}

// formats has those that the tags of Cluster can name.
func formats() map[string]Format {
	return map[string]Format{
		"bool":            single(BoolType, "true", strconv.ParseBool),
		"address":         single("ip", "127.0.0.1", parseAddress),
		"private address": single("ip", "192.168.200.200", parseStaticIP),
		"endpoint":        single("ip", "10.0.0.10", parseEndpoint),
		"subnet":          single("cidr", "192.168.60.0/24", parseSubnet),
		"domain":          single("domain", "cluster.local", parseDomain),
		"family":          single("family", DualStack, parseIPFamily),
		"API port":        single("port", "6443", parseAPIPort),
		"registry port":   single("port", "5001", parseRegistryPort),
		"port":            single("port", "6443", parsePort),
		"replicas":        single("count", "2", parseReplicas),
		"network":         single("name", "kind", parseNetworkName),
		"kind name":       single("name", "kind", parseKindName),
		"namespace":       single("name", "shop", parseNamespace),
		"proxy mode":      single("mode", "nftables", parseProxyMode),
		"interval":        single("duration", "5m", parseInterval),
		"limit":           single("size", "20g", parseLimit),
		"port range":      single("from-to", "20000-32767", parseNodePortRange),
		"driver":          single("name", "docker", asTyped),
		"version":         single("version", "1.36", asTyped),
		"bundle":          single(PathType, RegistryScheme+"registry.example/team/devk:1", asTyped),
		"origin":          single(PathType, RegistryScheme+"registry.example/team/platform:1", asTyped),
		"source":          single("name", "upstream", asTyped),
		"cni":             single(NameOrPathType, FlannelCNI, parseCNI),
		"cpus":            single("count", "2", parseCPUs),
		"memory":          single("size", "4g", parseMemory),
		"node count":      single("count", "3", parseNodeCount),
		"repository":      single("repository", "mirror.example:5000/k8s", parseRepository),
		"mirror":          single("url", "https://mirror.example/kubernetes", parseMirror),
		"service ranges":  ranges("10.32.0.0/16", parseServiceRanges),
		"pod ranges":      ranges("10.128.0.0/16", parsePodRanges),

		"addresses":           editable(list(List, "ips", "192.0.2.10", parseAddress)),
		"certificate names":   editable(list(List, "domains", "api.example.com", parseCertificateName)),
		"plug-ins":            editable(list(List, "names", "AlwaysPullImages", parsePluginName)),
		"registries":          editable(list(List, "hosts", "registry.example:5000", parseRegistryHost)),
		"registry mirrors":    editable(list(List, "urls", "https://mirror.example", parseRegistryMirror)),
		"insecure registries": editable(list(List, "hosts", "registry.example:5000", parseInsecureRegistry)),
		"options":             editable(list(Repeated, "component.key=value", "kubelet.max-pods=200", ParseExtraOption)),
		"gates":               editable(whole(List, "name=bool", "InPlacePodVerticalScaling=true", parseFeatureGates, showFeatureGates)),
		"ports":               editable(whole(List, "mappings", "8080:30080", ParsePorts, showEach(ShowPort))),
		"mounts":              keyed(whole(Repeated, MountType, ".:/src", parseMounts, showEach(ShowMount)), mountTarget),
		"APIs":                editable(list(List, "api=bool", "api/alpha=true", parseRuntimeConfig)),
		"kubeadm patches":     whole(Repeated, YAMLType, "{kind: KubeletConfiguration, maxPods: 200}", ParseKubeadmPatches, slices.Clone),
		"containerd patches":  list(Repeated, TOMLType, "debug = {level = 'debug'}", parseContainerdPatch),
		"search domains":      list(List, "domains", "corp.example", parseSearchDomain),
		"addons":              list(List, NameOrPathType, "ingress", asTyped),
		"images":              editable(list(List, "names", "postgres:17", asTyped)),
		"files":               list(Repeated, PathType, "", asTyped),
	}
}

func asTyped(text string) (string, error) { return text, nil }

func editable(format Format) Format {
	format.Editable = true
	return format
}

func keyed(format Format, key func(string) string) Format {
	format.key = key
	return editable(format)
}

// whole makes a format from functions that read and write all of a field.
func whole[T any](shape Shape, typeName, example string, parse func(items []string) (T, error), show func(T) []string) Format {
	return Format{
		Type: typeName, Example: example, Shape: shape,
		parse: func(values []string) (reflect.Value, error) {
			parsed, err := parse(shape.items(values))
			return reflect.ValueOf(parsed), err
		},
		show: func(field reflect.Value) []string {
			value, _ := reflect.TypeAssert[T](field)
			return show(value)
		},
	}
}

// items returns those of the values that count.
func (s Shape) items(values []string) []string {
	switch s {
	case Single:
		return []string{strings.TrimSpace(values[len(values)-1])}
	case List:
		return SplitList(values)
	default:
		return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" })
	}
}

func single[T any](typeName, example string, parse func(string) (T, error)) Format {
	return whole(Single, typeName, example, func(items []string) (*T, error) {
		parsed, err := parse(items[0])
		return &parsed, err
	}, func(value *T) []string { return []string{fmt.Sprint(*value)} })
}

func list[T any](shape Shape, typeName, example string, parse func(string) (T, error)) Format {
	return whole(shape, typeName, example, func(items []string) (all []T, err error) {
		all = make([]T, len(items))
		for i := 0; err == nil && i < len(items); i++ {
			all[i], err = parse(items[i])
		}
		return all, err
	}, showEach(func(item T) string { return fmt.Sprint(item) }))
}

// ranges is for one value that has an IPv4 range, and perhaps an IPv6 one after a comma.
func ranges(example string, parse func(string) ([]netip.Prefix, error)) Format {
	return whole(Single, "cidr[,cidr]", example,
		func(items []string) ([]netip.Prefix, error) { return parse(items[0]) },
		func(all []netip.Prefix) []string {
			return []string{strings.Join(showEach(netip.Prefix.String)(all), ",")}
		})
}

func showEach[T any](show func(T) string) func([]T) []string {
	return func(items []T) (texts []string) {
		for _, item := range items {
			texts = append(texts, show(item))
		}
		return texts
	}
}
