package config

import (
	"errors"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"devk/pkg/internal/report/reason"
)

// The pod networks that have a name.
const (
	AutoCNI    = "auto"
	BridgeCNI  = "bridge"
	CalicoCNI  = "calico"
	CiliumCNI  = "cilium"
	FlannelCNI = "flannel"
	NoCNI      = "false"
)

func parseNodeCount(text string) (int, error) {
	count, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || count < 1 || count > MaxNodes {
		return 0, reason.Usage.New("--nodes={value} is not a number of nodes", "value", text).
			WithFix("Pass a number from 1 to {limit}.", "limit", strconv.Itoa(MaxNodes))
	}
	return count, nil
}

func parseEndpoint(text string) (netip.Addr, error) {
	address, err := parseAddress(text)
	if err == nil && (!address.Is4() || !address.IsGlobalUnicast()) {
		err = reason.Usage.New("--control-plane-endpoint={value} is not an IPv4 address that a node can have", "value", text).
			WithFix("Pass an address such as 192.168.200.200.")
	}
	return address, err
}

func parseNodePortRange(text string) (string, error) {
	from, to, _ := strings.Cut(text, "-")
	first, firstErr := strconv.ParseUint(from, 10, 16)
	last, lastErr := strconv.ParseUint(to, 10, 16)
	if text != "" && (firstErr != nil || lastErr != nil || first == 0 || last < first) {
		return "", reason.Usage.New("--node-port-range={value} is not a range of ports", "value", text).
			WithFix("Pass a range such as {example}.", "example", "30000-32767")
	}
	return text, nil
}

func parsePluginName(text string) (string, error) {
	if !regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`).MatchString(text) {
		return "", reason.Usage.New("\"{value}\" is not the name of an admission plug-in", "value", text).
			WithFix("Pass names such as AlwaysPullImages.")
	}
	return text, nil
}

func parseCNI(text string) (string, error) {
	switch name := strings.ToLower(text); {
	case name == "" || name == "true" || name == "kindnet":
		return AutoCNI, nil
	case slices.Contains([]string{AutoCNI, BridgeCNI, CalicoCNI, CiliumCNI, FlannelCNI, NoCNI}, name):
		return name, nil
	case IsPath(text):
		return text, nil
	default:
		return "", reason.Usage.New("There is no pod network \"{name}\"", "name", text).
			WithFix("Choose one of {choices}, or give the path of its config or manifests.",
				"choices", "auto, bridge, calico, cilium, flannel, false")
	}
}

// These begin a value of a PathType that names no file, but an artifact in a registry or another cluster.
const (
	RegistryScheme = "oci://"
	ClusterScheme  = "cluster://"
)

// IsFile reports whether a value of a PathType names a file.
func IsFile(text string) bool {
	return text != "" && !strings.HasPrefix(text, RegistryScheme) && !strings.HasPrefix(text, ClusterScheme)
}

// IsPath tells the two kinds of value of a NameOrPathType apart.
func IsPath(text string) bool { return strings.ContainsAny(text, `./\`) }

// The values of IPFamily.
const (
	IPv4Only  = "ipv4"
	DualStack = "dual"
)

func parseIPFamily(text string) (string, error) {
	if family := strings.ToLower(text); family == IPv4Only || family == DualStack {
		return family, nil
	}
	return "", reason.Usage.New("There is no IP family \"{value}\"", "value", text).
		WithFix("Choose one of: {choices}", "choices", "ipv4, dual")
}

func parseReplicas(text string) (uint16, error) {
	count, err := strconv.ParseUint(text, 10, 16)
	if err != nil || count == 0 {
		return 0, errors.New("it is not a number from 1 up")
	}
	return uint16(count), nil
}

func parseInterval(text string) (time.Duration, error) {
	interval, err := time.ParseDuration(text)
	if err != nil || interval <= 0 {
		return 0, errors.New("it is not a length of time with its unit")
	}
	return interval, nil
}

func parseNamespace(text string) (string, error) {
	if faults := validation.IsDNS1123Label(text); text != "" && len(faults) > 0 {
		return "", errors.New(faults[0])
	}
	return text, nil
}

func parseKindName(text string) (string, error) {
	if !regexp.MustCompile(`^[a-z0-9.-]*$`).MatchString(text) {
		return "", errors.New("it has more than lower-case letters, digits, dots and hyphens")
	}
	return text, nil
}
