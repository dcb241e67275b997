package plan

import (
	"fmt"
	"net/netip"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"devk/pkg/config"
	"devk/pkg/driver"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
)

// running returns a cluster of some nodes that is up, and what would be observed of it.
func running(t *testing.T, nodes int) (*state.Profile, Observations) {
	seen := Observations{
		Driver: DriverFacts{Traits: driver.Traits{SharesKernel: true, FirstSubnet: netip.MustParsePrefix("192.168.49.0/24")}},
		Host:   driver.Host{Arch: "amd64", CPUs: 4, MemoryMiB: 8192}, Machines: map[string]Machine{},
	}
	if nodes == 0 {
		return nil, seen
	}
	goal, err := ForStart(nil, "devk", "owner", config.Cluster{
		KubernetesVersion: new("v1.35.0"), NodeCount: &nodes, InstallAddons: new(false),
		CPUs: new(config.NoLimit), MemoryMiB: new(config.NoLimit),
	})
	if err != nil {
		t.Fatal(err)
	}
	saved := goal.Wanted
	saved.Bootstrapped = true
	for i := range saved.Nodes {
		node := &saved.Nodes[i]
		node.Joined, node.BornWith, node.Installed = true, node.Version, node.Version
		seen.Machines[node.Name] = Machine{Status: driver.Status{State: driver.Running}}
	}
	return saved, seen
}

// show puts a bar between actions that follow the same steps, and so run side by side.
func show(graph Graph) string {
	var text strings.Builder
	for i, step := range graph {
		if i > 0 {
			text.WriteString(map[bool]string{true: "|", false: " "}[slices.Equal(step.After, graph[i-1].After)])
		}
		switch whole := step.Action.(type) {
		case BringUp:
			text.WriteString("BringUp(" + show(whole.Parts) + ")")
		case ChangeAddons:
			text.WriteString("ChangeAddons(" + show(whole.Parts) + ")")
		default:
			text.WriteString(strings.TrimSuffix(strings.TrimPrefix(fmt.Sprintf("%T%[1]v", step.Action), "plan."), "{}"))
		}
	}
	return text.String()
}

func TestConverge(t *testing.T) {
	const (
		policies    = "FetchAddon{network-policy true} "
		reconfigure = "IssueCertificates ConfigureNodes{true} SupplyImages{[]} "
		configure   = " ProbeRoutes EndImageServer SetProxy{false} IssueCertificates ConfigureNodes{true} SupplyImages{[network-policy]} "
		enforce     = "InstallAddon{network-policy false false true false false []}"
		install     = enforce + "|RemoveAddon{load-balancer false []}|RemoveAddon{storage false []}"
		bringUp     = "BringUp(FinishKubeadm UnhookPods " + install + "|AwaitUsable)"
		keepTwo     = policies + "AssignAddresses{false} KeepMachine{devk}|KeepMachine{devk-m02}" + configure
	)
	first := []config.NodeSpec{{Name: "devk", ControlPlane: true, Etcd: true, Worker: true}}
	in := func(now driver.State, names ...string) func(*state.Profile, *Observations) {
		return func(_ *state.Profile, seen *Observations) {
			for _, name := range names {
				seen.Machines[name] = Machine{Status: driver.Status{State: now}}
			}
		}
	}
	for name, c := range map[string]struct {
		has   int
		given config.Cluster
		world func(*state.Profile, *Observations)
		want  string
	}{
		"a new cluster": {0, config.Cluster{KubernetesVersion: new("v1.35.0"), NodeCount: new(2), InstallAddons: new(false)},
			in(driver.Missing, "devk", "devk-m02"),
			"FetchKit{v1.35.0 true false} " + policies +
				"AssignAddresses{true} CreateMachine{devk control-plane,etcd,worker}|CreateMachine{devk-m02 worker}" +
				" ProbeRoutes SetProxy{false} IssueCertificates ConfigureNodes{false} SupplyImages{[]} " +
				"BringUp(FinishKubeadm InstallAddon{network-policy false false true " +
				"false true []}|JoinWorkers{[devk-m02]} SaveBaseline AwaitUsable)"},
		"no change": {2, config.Cluster{NodeCount: new(2)}, nil, keepTwo + bringUp},
		"a stopped node": {2, config.Cluster{}, in(driver.Stopped, "devk-m02"),
			policies + "AssignAddresses{true} KeepMachine{devk}|StartMachine{devk-m02}" + configure + bringUp},
		"more control planes": {1, config.Cluster{HA: new(true)}, in(driver.Missing, "devk-m02", "devk-m03"),
			"FetchKit{v1.35.0 true false} " + policies +
				"AssignAddresses{true} KeepMachine{devk}|CreateMachine{devk-m02 " +
				"control-plane,etcd,worker}|CreateMachine{devk-m03 control-plane,etcd,worker}" +
				configure + "BringUp(FinishKubeadm UnhookPods " + install + "|JoinEtcd{devk-m02} JoinEtcd{devk-m03} AwaitUsable)"},
		"a node with data leaves": {2, config.Cluster{Nodes: first}, func(_ *state.Profile, seen *Observations) {
			seen.DataAtRisk = map[string][]string{"devk-m02": {"a-claim"}}
		},
			keepTwo + bringUp + " RemoveNode{devk-m02 true false [a-claim] true} " + reconfigure + bringUp + " destroys [a-claim]"},
		"a node leaves unseen": {2, config.Cluster{Nodes: first}, nil,
			keepTwo + bringUp + " RemoveNode{devk-m02 true false [] true} " + reconfigure + bringUp + " risk unknown"},
		"a removal was cut short": {2, config.Cluster{}, func(saved *state.Profile, _ *Observations) {
			saved.Nodes[1].Removal, saved.Nodes[1].Cordoned = state.Begun, true
		},
			keepTwo + "BringUp(FinishKubeadm UnhookPods Uncordon{devk-m02} " + install + "|AwaitUsable)"},
		"a restore was cut short": {2, config.Cluster{}, func(_ *state.Profile, seen *Observations) { seen.HasUndo = true },
			strings.Replace(keepTwo, "ConfigureNodes{true}", "ConfigureNodes{false}", 1) + "UndoRestore " + bringUp},
		"an upgrade": {2, config.Cluster{KubernetesVersion: new("v1.36.0")}, nil,
			"FetchKit{v1.35.0 false false} FetchKit{v1.36.0 false false} " + keepTwo + bringUp +
				" BackUpEtcd UpgradeNode{devk v1.36.0 false} UpgradeNode{devk-m02 v1.36.0 false} " + reconfigure + bringUp},
		"a new setting":   {2, config.Cluster{FeatureGates: map[string]bool{"A": true}}, nil, keepTwo + bringUp + " ConfirmSettings"},
		"a skipped minor": {1, config.Cluster{KubernetesVersion: new("v1.37.0")}, nil, string(reason.Downgrade)},
		"a fixed setting": {1, config.Cluster{DNSDomain: new("corp.test")}, nil, string(reason.FixedSetting)},
		"a new port": {1, config.Cluster{Ports: []config.Port{{HostPort: 81, NodePort: 80, Protocol: "tcp"}}}, nil,
			"FetchAddon{network-policy true} AssignAddresses{false} ReconfigureMachine{devk}" + configure + bringUp},
		"a lost profile": {0, config.Cluster{}, in(driver.Stopped, "devk"), string(reason.Leftovers)},
	} {
		saved, seen := running(t, c.has)
		if c.world != nil {
			c.world(saved, &seen)
		}
		goal, err := ForStart(saved, "devk", "owner", c.given)
		if err != nil {
			t.Fatal(err)
		}
		before := fmt.Sprint(saved, goal.Wanted)
		planned, err := Converge(goal, seen)
		got := show(planned.Steps) + map[bool]string{true: " risk unknown"}[planned.RiskUnknown]
		// Every plan begins with this, beside the kits if there are any.
		got, fetchesAgent := strings.CutPrefix(got, "FetchAgent")
		if got = strings.TrimLeft(got, " |"); err == nil && !fetchesAgent {
			t.Errorf("%s: the node agent is not fetched", name)
		}
		if lost := planned.Steps.Destroys(); lost != nil {
			got += fmt.Sprint(" destroys ", lost)
		} else if err != nil {
			got = string(reason.Of(err).ID)
		}
		if got != c.want || fmt.Sprint(saved, goal.Wanted) != before {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestALostDiskTakesConsent(t *testing.T) {
	gone := Machine{Status: driver.Status{State: driver.Missing}}
	for want, change := range map[string]func(*state.Profile, map[string]Machine){
		"[devk] true":      func(_ *state.Profile, machines map[string]Machine) { machines["devk"] = gone },
		"[devk-m02] false": func(_ *state.Profile, machines map[string]Machine) { machines["devk-m02"] = gone },
		"[] false": func(_ *state.Profile, machines map[string]Machine) {
			machines["devk"] = Machine{Status: gone.Status, HasDisk: true}
		},
		"[] true": func(saved *state.Profile, machines map[string]Machine) {
			machines["devk"], saved.Nodes[0].DataGivenUp = gone, true
		},
	} {
		saved, seen := running(t, 2)
		change(saved, seen.Machines)
		planned, err := Converge(Unchanged(saved), seen)
		if got := fmt.Sprint(planned.Lost, planned.LostObjects); got != want || err != nil {
			t.Errorf("got %s and %v, want %s", got, err, want)
		}
	}
}

func TestASnapshotWakesNoNode(t *testing.T) {
	saved, seen := running(t, 2)
	seen.Machines["devk-m02"] = Machine{Status: driver.Status{State: driver.Stopped}}
	if _, err := ForSave(Unchanged(saved), seen, "s"); !reason.NotRunning.Is(err) {
		t.Errorf("got %v", err)
	}
}

func TestAResetUsesOnlyABaselineThatFits(t *testing.T) {
	saved, seen := running(t, 1)
	fitting := Baseline{Settings: saved.Digest("ca"), Nodes: map[string]string{"devk": "v1.35.0"}, CACertificate: "ca"}
	with := func(change func(*Baseline)) *Baseline {
		changed := fitting
		change(&changed)
		return &changed
	}
	for name, baseline := range map[string]*Baseline{
		"fitting":         &fitting,
		"none":            nil,
		"other settings":  with(func(b *Baseline) { b.Settings = "other" }),
		"another version": with(func(b *Baseline) { b.Nodes = map[string]string{"devk": "v1.34.0"} }),
		"one more addon":  with(func(b *Baseline) { b.Addons = []string{"ingress"} }),
	} {
		planned, err := ForReset(Unchanged(saved), seen, baseline)
		got, fits := show(planned.Steps), name == "fitting"
		if err != nil || !strings.Contains(got, fmt.Sprintf("Reset{%t false} BringUp(", fits)) ||
			strings.Contains(got, "SaveBaseline") == fits {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestThePlanDecidesOnKeysProgramsAndJobs(t *testing.T) {
	for want, change := range map[string]func(*Goal, *Observations){
		"RecoverKeys IssueCertificates":               func(_ *Goal, seen *Observations) { seen.Keys = KeysMissing },
		"InstallRelease{devk v1.35.0} ConfigureNodes": func(goal *Goal, _ *Observations) { goal.Wanted.Nodes[0].Installed = "" },
		"FinishKubeadm|ServeImages HookPods": func(goal *Goal, seen *Observations) {
			goal.Wanted.HostImages, seen.Host.Routable = true, true
		},
		") ExposeRegistry{false true}": func(goal *Goal, _ *Observations) {
			goal.Wanted.SetAddon(state.RegistryAddon, true)
		},
		"KeepMachine{devk} ShareFolders{devk}": func(goal *Goal, seen *Observations) {
			goal.Wanted.Mounts, seen.Driver.SharesKernel = []driver.Mount{{Host: "/src", Node: "/src"}}, false
		},
	} {
		saved, seen := running(t, 1)
		goal := Unchanged(saved)
		change(&goal, &seen)
		if planned, err := Converge(goal, seen); err != nil || !strings.Contains(show(planned.Steps), want) {
			t.Errorf("got %s and %v, want %s in it", show(planned.Steps), err, want)
		}
	}
}

func TestNodesAreConfiguredBeforeAnAddonChanges(t *testing.T) {
	saved, seen := running(t, 2)
	seen.DataAtRisk = map[string][]string{"ingress": {"a-claim"}}
	for want, goal := range map[string]Goal{
		"FetchAddon{registry false} FetchAgent ChangeAddons(IssueCertificates " +
			"ConfigureForAddons InstallAddon{registry true false false false false []}) " +
			"ExposeRegistry{true false}": WithAddon(saved, "registry", true),
		"FetchAgent ChangeAddons(IssueCertificates ConfigureForAddons RemoveAddon{ingress true [a-claim]})": WithAddon(saved,
			"ingress", false),
	} {
		if planned, err := ForAddon(goal, seen); err != nil || show(planned.Steps) != want {
			t.Errorf("got %s and %v, want %s", show(planned.Steps), err, want)
		}
	}
	planned, err := ForRestore(Unchanged(saved), seen, "s", []string{"ingress"})
	if got := show(planned.Steps); err != nil || !strings.Contains(got, "RestoreSnapshot{s} ConfigureForAddons BringUp(") {
		t.Errorf("got %s, %v", got, err)
	}
	seen.Machines["devk-m02"] = Machine{Status: driver.Status{State: driver.Stopped}}
	if _, err := ForAddon(WithAddon(saved, "ingress", true), seen); !reason.NotRunning.Is(err) {
		t.Errorf("got %v for a cluster with a stopped node", err)
	}
}

func TestNothingThatPlansDoesIO(t *testing.T) {
	listed, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f",
		"{{if .Module}}{{if .Module.Main}}{{.ImportPath}} {{join .Imports \" \"}}{{end}}{{end}}").Output()
	if err != nil || !strings.Contains(string(listed), "devk/pkg/config ") {
		t.Fatalf("%v:\n%s", err, listed)
	}
	forbidden := regexp.MustCompile(` (os|os/\S+|net|net/http|path/filepath|k8s.io/client-go\S*)\s`)
	for line := range strings.Lines(string(listed)) {
		if found := forbidden.FindString(line); found != "" {
			t.Errorf("%s imports%s", strings.Fields(line)[0], found)
		}
	}
}

func TestASetUpComesLastAndARemovalTakesConsent(t *testing.T) {
	saved, seen := running(t, 1)
	saved.Charts = []config.Chart{{Name: "old", Chart: "a"}, {Name: "kept", Chart: "b"}}
	saved.SetAddon("/platform", true)
	for want, given := range map[string]config.Cluster{
		"SetUp RemoveChart{default/old} LoadImages{[app:1]} InstallChart{default/kept} InstallAddon{/platform} FinishSetUp destroys 1": {
			Images: []string{"app:1"}, Charts: saved.Charts[1:],
		},
		"InstallAddon{/platform} destroys 0": {},
	} {
		goal, err := ForStart(saved, "devk", "", given)
		if err != nil {
			t.Fatal(err)
		}
		seen.DataAtRisk = map[string][]string{}
		planned, err := Converge(goal, seen)
		var got []string
		for _, action := range planned.Steps.Actions() {
			switch action := action.(type) {
			case SetUp, FinishSetUp:
				got = append(got, strings.TrimPrefix(fmt.Sprintf("%T", action), "plan."))
			case RemoveChart, LoadImages, InstallChart:
				got = append(got, strings.TrimPrefix(fmt.Sprintf("%T%[1]v", action), "plan."))
			case InstallAddon:
				if state.IsFolder(action.Name) {
					got = append(got, "InstallAddon{"+action.Name+"}")
				}
			}
		}
		text := fmt.Sprint(strings.Join(got, " "), " destroys ", len(planned.Steps.Destroys()))
		if err != nil || text != want || len(planned.Profile.Charts) != 2 {
			t.Errorf("got %s, %v", text, err)
		}
	}
}

func TestASnapshotOfAnotherArchitectureIsRefused(t *testing.T) {
	_, seen := running(t, 1)
	seen.Machines = map[string]Machine{"devk": {Status: driver.Status{State: driver.Missing}}}
	goal, _ := ForStart(nil, "devk", "", config.Cluster{From: new("/file"), KubernetesVersion: new("v1.35.0")})
	if _, err := Converge(goal.Importing(Import{Arch: "other"}), seen); err == nil || !strings.Contains(err.Error(), "is for other") {
		t.Error(err)
	}
}
