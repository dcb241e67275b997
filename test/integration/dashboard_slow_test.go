//go:build integration && slow

package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/websocket"
)

// tab is a page in Chromium that stays open, driven through the DevTools protocol.
type tab struct {
	t      *testing.T
	socket *websocket.Conn
}

func (u user) openTab(url string) tab {
	const tools = "http://127.0.0.1:19222"
	home := must(os.MkdirTemp(os.Getenv("LAB"), "chromium"))(u.t)
	u.with("HOME="+home).background("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
		"--no-first-run", "--window-size=1400,900", "--user-data-dir="+home, "--remote-debugging-port=19222",
		"--remote-allow-origins="+tools, url)
	u.awaitPage("/devtools/page/", tools+"/json")
	var targets []struct{ Type, WebSocketDebuggerURL string }
	must(0, json.Unmarshal([]byte(u.run("curl", "--silent", tools+"/json")), &targets))(u.t)
	for _, target := range targets {
		if target.Type == "page" {
			return tab{u.t, must(websocket.Dial(target.WebSocketDebuggerURL, "", tools))(u.t)}
		}
	}
	u.t.Fatal("Chromium has no page")
	return tab{}
}

// await runs a script in the page again and again, until its value has want in it.
func (p tab) await(want, script string) {
	p.t.Helper()
	var answer struct {
		Result struct{ Result struct{ Value string } }
	}
	request := fmt.Sprintf(`{"id": 1, "method": "Runtime.evaluate", "params": {"expression": %q}}`, script)
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(250 * time.Millisecond) {
		must(0, websocket.Message.Send(p.socket, request))(p.t)
		must(0, websocket.JSON.Receive(p.socket, &answer))(p.t)
		if strings.Contains(answer.Result.Result.Value, want) {
			return
		}
	}
	p.t.Fatalf("%s never gave %q. Last:\n%s", script, want, answer.Result.Result.Value)
}

func (p tab) awaitText(want string) {
	p.t.Helper()
	p.await(want, "document.body.innerText")
}

func (p tab) click(selector string) {
	p.t.Helper()
	p.await("clicked", "document.querySelector(`"+selector+"`).click() ?? 'clicked'")
}

func TestMakersHeadlamp(t *testing.T) {
	u := newUser(t)
	u = u.withMakers("dashboard", "kubernetes-headlamp.yaml", u.savedImage, "--addons=dashboard")
	u.devk("start", "--driver=docker")
	began := time.Now()
	output, interrupt := u.hold("Ctrl-C", "dashboard", "--url")
	t.Logf("the first devk dashboard printed its URL after %v", time.Since(began).Round(100*time.Millisecond))
	u.loadToolbox()
	u.runIdlePods("talker")

	page := u.openTab(dashboardURL(output))
	page.awaitText("Workloads")
	page.await("went", "(location.href = '/c/main/pods/default/talker') && 'went'")
	page.click(`button[aria-label="Show Logs"]`)
	for _, line := range []string{"the-first-line", "a-later-line"} {
		u.kubectl("exec", "talker", "--", "sh", "-c", "echo "+line+" >/proc/1/fd/1")
		page.awaitText(line)
	}

	// Without devk's guard, Headlamp lets nobody in.
	said := u.inPod("stranger", "wget -qO- http://headlamp.kube-system/clusters/main/api/v1/namespaces/default/pods 2>&1 || true")
	if !regexp.MustCompile(`\b40[13]\b`).MatchString(said) {
		t.Errorf("a pod got: %s", said)
	}
	interrupt()
	u.devk("addons", "disable", "dashboard")
	wantNotIn(t, u.kubectl("get", "clusterrolebindings,serviceaccounts,deployments", "--namespace=kube-system"), "dashboard", "headlamp")
}
