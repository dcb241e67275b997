package plan

import (
	"strings"
	"testing"

	"devk/pkg/config"
	"devk/pkg/driver"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
)

func TestTraefikIsRefreshedBeforeOneOfItsAddonsGoes(t *testing.T) {
	saved, seen := running(t, 1)
	saved.SetAddon(state.IngressAddon, true)
	saved.SetAddon(state.GatewayAddon, true)
	planned, err := ForAddon(WithAddon(saved, state.GatewayAddon, false), seen)
	const want = "InstallAddon{ingress false true false false false []} RemoveAddon{gateway"
	if got := show(planned.Steps); err != nil || !strings.Contains(got, want) {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAClusterHasOnePodNetwork(t *testing.T) {
	calico := new(config.CalicoCNI)
	for refusal, given := range map[string]config.Cluster{
		"":                        {CNI: calico, Addons: []string{config.CalicoCNI}},
		"calico is a pod network": {Addons: []string{config.CalicoCNI}},
		"cilium is a pod network": {CNI: calico, Addons: []string{config.CiliumCNI}},
		"flannel is a pod":        {CNI: calico, Addons: []string{config.FlannelCNI}},
		"left to kube-proxy":      {CNI: calico, KubeProxyMode: new(config.NoKubeProxy)},
	} {
		_, seen := running(t, 0)
		seen.Machines["devk"] = Machine{Status: driver.Status{State: driver.Missing}}
		given.KubernetesVersion = new("v1.35.0")
		goal, err := ForStart(nil, "devk", "owner", given)
		if err == nil {
			_, err = Converge(goal, seen)
		}
		if refusal == "" && (err != nil || goal.Wanted.Addons[state.NetworkPolicyAddon]) ||
			refusal != "" && (!reason.Usage.Is(err) || !strings.Contains(err.Error(), refusal)) {
			t.Errorf("want %q, got %v", refusal, err)
		}
	}
}
