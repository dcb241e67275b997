package profile

import (
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"devk/pkg/internal/reason"
)

// The pod networks that have a name.
const (
	AutoCNI    = "auto"
	BridgeCNI  = "bridge"
	FlannelCNI = "flannel"
	NoCNI      = "false"
)

const networkPolicyAddon = "network-policy"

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

func applyCNI(spec *Spec, values []string) (err error) {
	text := strings.TrimSpace(values[len(values)-1])
	switch name := strings.ToLower(text); {
	case name == "" || name == "true":
		text = AutoCNI
	case slices.Contains([]string{AutoCNI, BridgeCNI, FlannelCNI, NoCNI}, name):
		text = name
	case strings.ContainsAny(text, `./\`):
		text, err = filepath.Abs(text)
	default:
		return reason.Usage.New("There is no pod network \"{name}\"", "name", text).
			WithFix("Choose one of {choices}, or give the path of its config or manifests.", "choices", "auto, bridge, flannel, false")
	}
	// A network of the user's may enforce policies itself. --network-policy is applied after this.
	if foreign := (Kubernetes{CNI: text}).ForeignCNI(); foreign != spec.Kubernetes.ForeignCNI() {
		spec.SetAddon(networkPolicyAddon, !foreign)
	}
	if old := spec.Kubernetes.CNIAddon(); old != "" {
		spec.SetAddon(old, false)
	}
	if spec.Kubernetes.CNI = text; spec.Kubernetes.CNIAddon() != "" {
		spec.SetAddon(spec.Kubernetes.CNIAddon(), true)
	}
	return err
}

// ForeignCNI reports whether the pod network is the user's own.
func (k Kubernetes) ForeignCNI() bool { return k.CNI == NoCNI || filepath.IsAbs(k.CNI) }

// CNIConfig is the path of the user's own CNI config, if there is one.
func (k Kubernetes) CNIConfig() string {
	if slices.Contains([]string{".conf", ".conflist", ".json"}, strings.ToLower(filepath.Ext(k.CNI))) {
		return k.CNI
	}
	return ""
}

// CNIAddon names the addon that the pod network needs, if any.
func (k Kubernetes) CNIAddon() string {
	if k.CNI == FlannelCNI || filepath.IsAbs(k.CNI) && k.CNIConfig() == "" {
		return k.CNI
	}
	return ""
}

func applyNetworkPolicy(spec *Spec, values []string) error {
	enabled, err := strconv.ParseBool(strings.TrimSpace(values[len(values)-1]))
	spec.SetAddon(networkPolicyAddon, enabled)
	return err
}

func parseIPFamily(text string) (dual bool, err error) {
	dual, known := map[string]bool{"ipv4": false, "dual": true}[strings.ToLower(text)]
	if !known {
		err = reason.Usage.New("There is no IP family \"{value}\"", "value", text).WithFix("Choose one of: {choices}", "choices", "ipv4, dual")
	}
	return dual, err
}

func parseNodePortRange(text string) (string, error) {
	from, to, _ := strings.Cut(text, "-")
	first, firstErr := strconv.ParseUint(from, 10, 16)
	last, lastErr := strconv.ParseUint(to, 10, 16)
	if text != "" && (firstErr != nil || lastErr != nil || first == 0 || last < first) {
		return "", reason.Usage.New("--node-port-range={value} is not a range of ports", "value", text).WithFix("Pass a range such as {example}.", "example", "30000-32767")
	}
	return text, nil
}

func parsePluginName(text string) (string, error) {
	if !regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`).MatchString(text) {
		return "", reason.Usage.New("\"{value}\" is not the name of an admission plug-in", "value", text).WithFix("Pass names such as AlwaysPullImages.")
	}
	return text, nil
}
