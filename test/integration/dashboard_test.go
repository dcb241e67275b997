//go:build integration

package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// headlampStandIn has the names of the addon's objects. Its one page shows the login that a request came with.
const headlampStandIn = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: devk-dashboard}}
---
{apiVersion: v1, kind: Service, metadata: {name: headlamp}, spec: {selector: {k8s-app: headlamp}, ports: [{port: 80, targetPort: 4466}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: headlamp, labels: {k8s-app: headlamp}}
spec:
  terminationGracePeriodSeconds: 1
  containers:
    - name: headlamp
      image: ` + toolbox + `
      readinessProbe: {tcpSocket: {port: 4466}, periodSeconds: 1}
      command:
        - sh
        - -c
        - |
          mkdir /tmp/cgi-bin
          printf '#!/bin/sh\nprintf "Content-Type: text/plain\\r\\n\\r\\nstand-in $HTTP_AUTHORIZATION"\n' >/tmp/cgi-bin/index.cgi
          chmod +x /tmp/cgi-bin/index.cgi
          exec httpd -f -p 4466 -h /tmp
`

func dashboardURL(output string) string { return regexp.MustCompile(`http://\S+`).FindString(output) }

// testDashboardGuard needs the toolbox.
func testDashboardGuard(u user) {
	t, dir := u.t, u.t.TempDir()
	u.typing(headlampStandIn).kubectl("apply", "--namespace=kube-system", "--filename=-")
	opener := writeFile(t, filepath.Join(dir, "xdg-open"), "#!/bin/sh\necho \"$1\" >\"$0.url\"\n")
	must(0, os.Chmod(opener, 0o755))(t)
	const root = "http://127.0.0.1:18001/"
	output, interrupt := u.with("PATH="+dir+":"+os.Getenv("PATH")).hold("Ctrl-C", "dashboard", "--port=18001")
	printed := dashboardURL(output)
	wantIn(t, printed, root+"?key=")
	wantEqual(t, "what listens", strings.Fields(u.run("ss", "-Hltn", "sport = 18001"))[3], "127.0.0.1:18001")
	u.refused([]string{"dashboard", "--url", "--port=18001"}, 71, "18001", "--port")

	u.eventually(root, "cat", opener+".url")
	opened, jar := dashboardURL(readFile(t, opener+".url")), filepath.Join(dir, "cookies")
	wantEqual(t, "the browser's URL", u.statusOf(opened, "--cookie-jar", jar), "200")
	wantEqual(t, "the browser's URL again", u.statusOf(opened), "403")
	u.awaitPage("stand-in Bearer ", root, "--cookie", jar)
	token := strings.TrimPrefix(u.run("curl", "--silent", "--cookie", jar, root), "stand-in Bearer ")
	server := u.kubectl("config", "view", "--minify", "--output=jsonpath={..server}")
	wantIn(t, u.kubectl("--kubeconfig="+os.DevNull, "--server="+server, "--insecure-skip-tls-verify", "--token="+token, "auth", "whoami"),
		"system:serviceaccount:kube-system:devk-dashboard")

	wantEqual(t, "with no key", u.statusOf(root), "403")
	wantEqual(t, "from another page", u.statusOf(root, "--cookie", jar, "-HOrigin: http://127.0.0.1:8080"), "403")
	wantEqual(t, "for another host", u.statusOf(printed, "-HHost: other.test:18001"), "403")
	wantIn(t, u.run("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "curl", "--silent", printed), "another user")
	wantEqual(t, "the printed URL", u.statusOf(printed), "200")
	interrupt()
	wantEqual(t, "after Ctrl-C", u.statusOf(printed), "000")
}
