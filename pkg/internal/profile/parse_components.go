package profile

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"devk/pkg/internal/reason"
	"devk/pkg/internal/suggest"
)

// The components that --extra-config can name.
const (
	APIServer         = "apiserver"
	ControllerManager = "controller-manager"
	Scheduler         = "scheduler"
	Etcd              = "etcd"
	Kubelet           = "kubelet"
	KubeProxy         = "kube-proxy"
	kubeadm           = "kubeadm"
)

func applyFeatureGates(spec *Spec, values []string) error {
	spec.Kubernetes.FeatureGates = map[string]bool{}
	for _, gate := range SplitList(values) {
		name, value, _ := strings.Cut(gate, "=")
		enabled, err := strconv.ParseBool(strings.TrimSpace(value))
		if name = strings.TrimSpace(name); err != nil || !regexp.MustCompile(`^[A-Za-z0-9]+$`).MatchString(name) {
			return reason.Usage.New("\"{value}\" is not a feature gate", "value", gate).WithFix("Pass --feature-gates=Name=true,Other=false.")
		}
		spec.Kubernetes.FeatureGates[name] = enabled
	}
	return nil
}

func applyExtraConfig(spec *Spec, values []string) error {
	spec.Kubernetes.ExtraOptions = nil
	for _, text := range values {
		if text == "" {
			continue
		}
		option, err := parseExtraOption(text)
		if err == nil && option.Component == kubeadm {
			err = applyKubeadmOption(spec, option)
		} else {
			spec.Kubernetes.ExtraOptions = append(spec.Kubernetes.ExtraOptions, option)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func parseExtraOption(text string) (ExtraOption, error) {
	parts := regexp.MustCompile(`^([\w-]+)\.(?:--)?([A-Za-z][\w.-]*)=([^\x00\n\r]*)$`).FindStringSubmatch(text)
	if parts == nil {
		return ExtraOption{}, reason.Usage.New("--extra-config={value} is not COMPONENT.KEY=VALUE", "value", text).
			WithFix("Write it as in: --extra-config=kubelet.max-pods=200")
	}
	option := ExtraOption{Component: parts[1], Key: parts[2], Value: parts[3]}
	if option.Component == "proxy" {
		option.Component = KubeProxy
	}
	components := []string{APIServer, ControllerManager, Scheduler, Etcd, Kubelet, KubeProxy, kubeadm}
	if !slices.Contains(components, option.Component) {
		if near := suggest.Nearest(strings.TrimPrefix(option.Component, "kube-"), components); len(near) > 0 {
			components = near
		}
		return option, reason.Usage.New("--extra-config knows no component \"{name}\"", "name", option.Component).
			WithFix("Choose one of: {choices}", "choices", strings.Join(components, ", "))
	}
	// kubeadm hands the kubelet its flags in one unquoted line.
	if option.Component == Kubelet && strings.ContainsAny(option.Value, " \t\"'\\$`") {
		return option, reason.Usage.New("The value of kubelet.{key} has a space, quote, backslash or dollar sign", "key", option.Key).
			WithFix("kubeadm cannot pass such a value to the kubelet. Leave those characters out.")
	}
	return option, nil
}

// applyKubeadmOption takes the kubeadm flags that minikube's users pass.
func applyKubeadmOption(spec *Spec, option ExtraOption) error {
	switch option.Key {
	case "pod-network-cidr":
		return applyPodRanges(spec, []string{option.Value})
	case "ignore-preflight-errors":
		return nil // devk does not run that phase.
	default:
		return reason.Usage.New("--extra-config cannot set kubeadm.{key}", "key", option.Key).
			WithFix("Choose one of: {choices}", "choices", "kubeadm.pod-network-cidr, kubeadm.ignore-preflight-errors")
	}
}
