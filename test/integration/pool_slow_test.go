//go:build integration && slow

package integration

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"devk/pkg/cluster"
)

// atFirstTry runs a pod that gets one chance to resolve a name, and then lists all that a thaw could leave behind.
const atFirstTry = `set -e
devk image load "$TOOLBOX_ARCHIVE" >&2
k() { devk kubectl -- "$@"; }
k run first --image=` + toolbox + ` --restart=Never -- timeout 2 nslookup -type=a kubernetes.default.svc.cluster.local >&2
k wait pod/first --for=jsonpath={.status.phase}=Succeeded --timeout=1m >&2 || { k logs first; k get pods -A -o wide; exit 1; } >&2
echo "$DEVK_PROFILE"
k get validatingadmissionpolicies,validatingadmissionpolicybindings -o name
k get nodes -o 'jsonpath={.items[*].spec.taints[?(@.key!="node-role.kubernetes.io/control-plane")]}'
k get pods -A -o 'jsonpath={.items[*].status.containerStatuses[?(@.restartCount>0)]}'`

// spares waits until the one pool has so many ready and none busy, and names them.
func (u user) spares(count int) []string {
	u.t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(time.Second) {
		var pools []struct{ Ready, Busy []string }
		must(0, json.Unmarshal([]byte(u.devk("pool", "list", "-o", "json")), &pools))(u.t)
		if len(pools) == 1 && len(pools[0].Ready) == count && len(pools[0].Busy) == 0 {
			return pools[0].Ready
		} else if time.Now().After(deadline) {
			u.t.Fatalf("the pools are %+v, and should have %d spares", pools, count)
		}
	}
}

func (u user) wantNoPool() {
	u.t.Helper()
	u.eventually("none", "sh", "-c", "pgrep -f 'devk [k]eep-pool' || echo none")
	u.wantNoKeepers()
	wantEqual(u.t, "left in the engine", u.leftovers("docker"), "")
	u.refused([]string{"profile", "list"}, 14)
	wantEqual(u.t, "the pools", u.devk("pool", "list", "-o", "json"), "[]")
}

func TestPoolServesEachSpareOnce(t *testing.T) {
	u := newUser(t).with("DEVK_DRIVER=docker")
	u.devk("pool", "fill", "--size=2")
	first := u.spares(2)
	wantEqual(t, "the spare's state", u.run("docker", "inspect", "--type=container", "--format={{.State.Status}}", first[0]), "paused")
	wantIn(t, u.devk("profile", "list"), first[0], "Paused")
	wantIn(t, u.try("devk", "start", "-p", first[0]).stderr, "is a spare")

	var taken [2]result
	var takers sync.WaitGroup
	for i := range taken {
		takers.Go(func() { taken[i] = u.try("devk", "run", "--", "sh", "-c", atFirstTry) })
	}
	takers.Wait()
	names := []string{strings.TrimSpace(taken[0].stdout), strings.TrimSpace(taken[1].stdout)}
	wantEqual(t, "what two commands got: "+taken[0].stderr+taken[1].stderr, min(names[0], names[1])+max(names[0], names[1]), first[0]+first[1])

	second := u.spares(2)
	wantNotIn(t, u.devk("profile", "list"), first...)
	other := u.succeed("devk", "run", "--dns-domain=other.test", "--wait=none", "--", "printenv", "DEVK_PROFILE")
	wantIn(t, other.stdout, "run-")
	wantIn(t, other.stderr, "No spare with these settings")

	// A spare that was stopped, as by a restart of the computer, is not handed out.
	u.devk("stop", "-p", second[0])
	next := u.succeed("devk", "run", "--", "printenv", "DEVK_PROFILE")
	wantIn(t, next.stderr, "Passed over the spare "+second[0])
	wantIn(t, next.stdout, second[1])

	u.devk("delete", "--all")
	u.wantNoPool()
	if _, err := os.Stat(u.kubeconfig); !os.IsNotExist(err) {
		t.Errorf("the user's kubeconfig was written: %v", err)
	}
}

func TestPoolFromGo(t *testing.T) {
	u := newUser(t)
	version := cmp.Or(os.Getenv("DEVK_KUBERNETES_VERSION"), "stable")
	file := writeFile(t, filepath.Join(t.TempDir(), "kind.yaml"), "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\nnodes: [{role: control-plane}, {role: worker}]\n")
	u.devk("pool", "fill", "--driver=podman", "--config", file)
	spare := u.spares(1)[0]
	options := cluster.Options{Home: u.home, Kubeconfig: u.kubeconfig, File: file, Flags: map[string][]string{"driver": {"podman"}, "kubernetes-version": {version}}}
	c := must(cluster.Take(t.Context(), options))(t)
	wantEqual(t, "the cluster", c.Name(), spare)

	u.devk("pool", "drain")
	runtime.GC()
	u.devk("pool", "list")
	wantEqual(t, "a drained pool's cluster in use", u.with("DEVK_PROFILE="+spare).run("sh", "-c", atFirstTry), spare)
	must(0, c.Reset(t.Context()))(t)
	must(0, c.Delete(t.Context()))(t)

	fresh := must(cluster.Take(t.Context(), options))(t)
	fresh.DeleteAfter(t)
	wantIn(t, u.with("DEVK_PROFILE="+fresh.Name()).nodeNames(), "test-", "-worker")
}

func TestPoolLeaksNothingWhenKilled(t *testing.T) {
	u := newUser(t).with("DEVK_DRIVER=docker")
	for _, phrase := range []string{"began an action", "Freezing the spare"} {
		u.killAfter(phrase, "pool", "fill")
		wantEqual(t, "the containers after a kill at "+phrase, u.spares(1)[0], u.run("docker", "ps", "--all", "--format={{.Names}}", "--filter=label=devk.cluster"))
		u.devk("pool", "drain")
		u.wantNoPool()
	}

	u.devk("pool", "fill")
	for _, phrase := range []string{"unpause", "Took the spare"} {
		before := u.spares(1)[0]
		u.killAfter(phrase, "run", "--", "sleep", "600")
		u.eventually("gone", "sh", "-c", `docker inspect --type=container "$0" >/dev/null 2>&1 || echo gone`, before)
	}

	kept := u.spares(1)[0]
	dir := t.TempDir()
	wantEqual(t, "the exit code", u.try("devk", "run", "--keep-on-failure", "--log-dir", dir, "--log-file", filepath.Join(dir, "log"), "--", "false").code, 1)
	last := u.spares(1)[0]
	u.devk("update-context", "-p", kept)
	wantIn(t, u.devk("status", "-p", kept), "Running")
	u.devk("delete", "-p", kept)

	// The next run brings a keeper back.
	keeper := must(strconv.Atoi(u.run("sh", "-c", `for p in $(pgrep -f 'devk [k]eep-pool'); do ! grep -qF "$DEVK_HOME" /proc/$p/environ || echo $p; done`)))(t)
	must(0, syscall.Kill(keeper, syscall.SIGKILL))(t)
	wantEqual(t, "the cluster", u.devk("run", "--", "printenv", "DEVK_PROFILE"), last)
	u.spares(1)

	u.devk("pool", "fill", "--expire=3s")
	u.wantNoPool()
}

func TestPoolAfterTenMinutes(t *testing.T) {
	u := newUser(t).with("DEVK_DRIVER=docker")
	u.devk("pool", "fill", "--nodes=2", "--size=2")
	spares := u.spares(2)
	time.Sleep(10 * time.Minute)
	for _, spare := range spares {
		wantEqual(t, "the cluster, and what is wrong with it", u.devk("run", "--nodes=2", "--", "sh", "-c", atFirstTry), spare)
	}
}
