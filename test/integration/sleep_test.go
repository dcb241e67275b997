//go:build integration

package integration

import (
	"net"
	"strings"
	"testing"
	"time"
)

const asleep = "auto-pause: Asleep"

func (u user) awaitSleep() {
	u.t.Helper()
	u.eventually(asleep, "docker", "exec", "devk", "sh", "-c",
		"test -e /run/devk/asleep && sleep 0.3 && test -e /run/devk/asleep && echo "+asleep)
}

// sleeps counts the times that the cluster has fallen asleep.
func (u user) sleeps() int {
	u.t.Helper()
	return strings.Count(u.run("docker", "exec", "devk", "journalctl", "--unit=devk-agent"), "fell asleep")
}

func (u user) wantAwake(why string) {
	u.t.Helper()
	before := u.sleeps()
	time.Sleep(4 * time.Second)
	wantEqual(u.t, "sleeps with "+why, u.sleeps(), before)
	wantNotIn(u.t, u.devk("status"), asleep)
}

// podHistory changes when a pod is replaced or restarted, or leaves its Services for a moment.
func (u user) podHistory(selector string) string {
	u.t.Helper()
	return u.kubectl("get", "pods", "--all-namespaces", "--selector="+selector, `--output=jsonpath={range .items[*]}{.metadata.name} `+
		`{..restartCount} {.status.conditions[?(@.type=="Ready")].lastTransitionTime}{"\n"}{end}`)
}

func TestSleep(t *testing.T) {
	u := newUser(t)
	u.refused([]string{"start", "--driver=docker", "--ha", "--addons=auto-pause"}, 14, "only control plane")
	u.devk("start", "--driver=docker", "--nodes=2", "--addons=auto-pause", "--auto-pause-interval=1s")
	u.loadToolbox()
	u.deployWeb()
	history := u.podHistory("app=web")

	for _, node := range []string{"devk", "devk-m02"} {
		page := u.curl("http://" + u.devk("ip", "--node="+node) + ":30080")
		u.awaitPage(webPage, page[len(page)-1])
		u.awaitSleep()
		wantIn(t, u.devk("status"), asleep, "apiserver: Running")
		wantIn(t, u.devk("status"), asleep)
		wantIn(t, u.run("docker", "exec", node, "ps", "-C", "kubelet", "--format=state="), "T")
		wantEqual(t, "the first page after a sleep", u.run(page...), webPage)
	}

	t.Run("an open connection", func(t *testing.T) {
		connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", u.devk("ip")+":30080")
		if err != nil {
			t.Fatal(err)
		}
		defer connection.Close()
		u.in(t).wantAwake("an open connection")
	})
	t.Run("a Job and a busy pod", func(t *testing.T) {
		u := u.in(t)
		u.kubectl("create", "job", "waits", "--image="+toolbox, "--", "sleep", "1d")
		u.kubectl("wait", "job/waits", "--for=jsonpath={.status.ready}=1", "--timeout=2m")
		u.wantAwake("a Job")
		u.kubectl("run", "busy", "--image="+toolbox, "--", "sh", "-c", "while :; do timeout 0.1 yes >/dev/null; sleep 0.1; done")
		u.kubectl("delete", "job/waits")
		u.kubectl("wait", "pod/busy", "--for=condition=Ready", "--timeout=2m")
		u.wantAwake("a busy pod")
		u.kubectl("delete", "pods", "--selector=app!=web", "--force")
	})
	// The kubelet doubts its node after 30 s of sleep.
	t.Run("a CronJob", func(t *testing.T) {
		u := u.in(t)
		u.kubectl("create", "cronjob", "due", "--schedule=@every 50s", "--image="+toolbox, "--", "true")
		u.eventually("a CronJob is due", "docker", "exec", "devk", "journalctl", "--unit=devk-agent", "--grep=woke up")
		u.eventually("due-", "docker", "exec", "devk", "sh", "-c", "journalctl --unit=devk-agent --grep='the Job'")
		u.kubectl("delete", "cronjob", "due")
		wantEqual(t, "the app's pod", u.podHistory("app=web"), history)
	})

	u.awaitSleep()
	u.run("docker", "exec", "devk", "systemctl", "kill", "--signal=KILL", "devk-agent")
	wantIn(t, u.kubectl("get", "nodes"), "devk-m02")
	u.awaitSleep()
	u.devk("addons", "disable", "auto-pause")
	u.wantAwake("the addon off")
	wantEqual(t, "the app's pod", u.podHistory("app=web"), history)
}
