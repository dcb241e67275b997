package ops

import (
	"fmt"
	"strings"
	"testing"

	"devk/pkg/config"
	"devk/pkg/internal/live"
	"devk/pkg/internal/state/store"
)

func TestCheckingSettingsFindsWhatAStartWouldRefuse(t *testing.T) {
	for want, values := range map[string]config.Values{
		"<nil>":                         {"nodes": {"3"}, "kubeadm-patch": {"{kind: KubeletConfiguration, maxPods: 7}"}},
		"has room for 1":                {"nodes": {"2"}, "pod-network-cidr": {"10.9.0.0/24"}},
		"cannot change certificatesDir": {"kubeadm-patch": {"{kind: ClusterConfiguration, certificatesDir: /pki}"}},
	} {
		given, err := config.Parse(values)
		if err == nil {
			err = CheckSettings(live.Env{Profiles: store.Store{Home: t.TempDir()}}, "shop", given)
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v: got %v, want %s", values, err, want)
		}
	}
}
