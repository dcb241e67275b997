//go:build integration && slow

package integration

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
)

const shop = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: shop}, spec: {selector: {matchLabels: {app: shop}},
  volumeClaimTemplates: [{metadata: {name: www}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}],
  template: {metadata: {labels: {app: shop}}, spec: {containers: [{name: shop, image: "` +
	toolbox + `", volumeMounts: [{name: www, mountPath: /www}],
    command: [sh, -c, "trap 'echo term >>/www/ends; exit' TERM; httpd -f -p 8080 -h /www & wait"],
    lifecycle: {preStop: {exec: {command: [sh, -c, "sleep 1; echo hook >>/www/ends"]}}}}]}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: shop},
  spec: {type: NodePort, selector: {app: shop}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}`

func (u user) inShop(script string) string {
	u.t.Helper()
	u.eventually("", "devk", "kubectl", "--", "exec", "shop-0", "--", "true")
	return u.kubectl("exec", "shop-0", "--", "sh", "-c", script)
}

func (u user) openShop() {
	u.t.Helper()
	u.loadToolbox()
	u.typing(shop).kubectl("apply", "--filename=-")
	u.inShop("echo open >/www/index.html")
}

func TestWorkChangeYourMind(t *testing.T) {
	for i, engine := range []string{"docker", "podman"} {
		t.Run(engine, func(t *testing.T) {
			u := newUser(t).with("DEVK_DRIVER=" + engine)
			policy := writeFile(t, filepath.Join(u.home, "files", "etc", "ssl", "certs", "audit.yaml"),
				"apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: None}]")
			u.devk("start", "--memory=3g", "--extra-config=apiserver.audit-policy-file=/etc/ssl/certs/audit.yaml",
				"--extra-config=apiserver.audit-log-path=-")
			allocatable := resource.MustParse(u.kubectl("get", "node", "devk", "--output=jsonpath={.status.allocatable.memory}"))
			wantEqual(t, "allocatable GiB", allocatable.Value()>>30, 3)
			u.openShop()
			u.devk("ssh", "--", "echo mine >/etc/mine; mkdir -p /data/db; echo saved >/data/db/row")
			copied := writeFile(t, filepath.Join(t.TempDir(), "config"), u.devk("kubeconfig"))

			shared, port := filepath.Dir(writeFile(t, filepath.Join(t.TempDir(), "note"), "shared")), strconv.Itoa(18080+i)
			writeFile(t, policy, readFile(t, policy)+"\n# edited")
			u.devk("start", "--ports=+"+port+":30080", "--mount-string=+"+shared+":/notes")
			u.awaitPage("open", "http://127.0.0.1:"+port)
			wantIn(t, u.devk("ssh", "--", "cat /notes/note /etc/mine /etc/ssl/certs/audit.yaml"), "sharedmine", "edited")
			wantEqual(t, "how the pod ended", u.inShop("cat /www/ends"), "hook\nterm")
			wantIn(t, u.devk("config", "export"), port+":30080/tcp", shared+":/notes", "memory: 3072")
			exported := writeFile(t, filepath.Join(t.TempDir(), "devk.yaml"), u.devk("config", "export"))
			wantNotIn(t, u.succeed("devk", "start", "--dry-run", "--config="+exported).stderr, "->", "Would restart", "Would create")

			u.devk("snapshot", "save", "before")
			u.devk("ssh", "--", "echo changed >/data/db/row; touch /data/new")
			u.devk("snapshot", "restore", "before")
			wantEqual(t, "/data after a restore", u.devk("ssh", "--", "ls /data; cat /data/db/row"), "db\nsaved")

			u.devk("stop")
			u.devk("start", "--ports=-"+port+":30080", "--mount-string=-"+shared+":/notes")
			wantEqual(t, "the data", u.inShop("cat /www/index.html"), "open")
			wantEqual(t, "curl's code for the port that is gone", u.try("curl", "-s", "http://127.0.0.1:"+port).code, 7)
			wantEqual(t, "the mount that is gone", u.devk("ssh", "--", "cat /notes/note 2>/dev/null; cat /etc/mine"), "mine")
			wantIn(t, u.kubectl("--kubeconfig="+copied, "get", "nodes"), "Ready")
			wantIn(t, u.typing(u.devk("kubeconfig", "--internal")).devk("ssh", "--", "kubectl --kubeconfig=/dev/stdin get nodes"), "Ready")
			u.devk("delete")
			wantEqual(t, "what is left", u.leftovers(engine), "")
			wantNotIn(t, u.run(engine, "image", "ls"), "saved")
			wantEqual(t, "the host's file", readFile(t, filepath.Join(shared, "note")), "shared")
		})
	}
}

func TestWorkReachingApps(t *testing.T) {
	u := newUser(t)
	u.devk("start", "--driver=docker", "--addons=ingress", "--nodes=2")
	u.openShop()

	t.Run("this computer's names", func(t *testing.T) {
		u := u.in(t)
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, "host")
		}))
		server.Listener = must(new(net.ListenConfig).Listen(t.Context(), "tcp4", ":18099"))(t)
		server.Start()
		defer server.Close()
		for _, name := range []string{"host.devk.internal", "host.minikube.internal", "host.docker.internal"} {
			wantEqual(t, name+" from a pod", u.inShop("wget -qO- http://"+name+":18099"), "host")
			wantEqual(t, name+" from a node", u.devk("ssh", "--node=devk-m02", "--", "curl -s http://"+name+":18099"), "host")
		}
	})

	t.Run("the class nginx", func(t *testing.T) {
		u := u.in(t)
		u.kubectl("create", "ingress", "shop", "--class=nginx", "--rule=shop.test/v1/(.*)=shop:80",
			"--annotation=nginx.ingress.kubernetes.io/rewrite-target=/$1", "--annotation=nginx.ingress.kubernetes.io/use-regex=true",
			"--annotation=nginx.ingress.kubernetes.io/enable-opentracing=true")
		u.kubectl("patch", "ingress", "shop", "--type=json",
			`--patch=[{"op":"replace","path":"/spec/rules/0/http/paths/0/pathType","value":"ImplementationSpecific"}]`)
		u.awaitPage("open", "http://"+u.devk("ip")+"/v1/index.html", "-HHost: shop.test")
		u.eventually("does not honour nginx.ingress.kubernetes.io/enable-opentracing", "devk", "kubectl",
			"--", "describe", "ingress", "shop")
		u.eventually(u.devk("ip"), "devk", "kubectl", "--", "get", "ingress", "shop")
		u.typing("{apiVersion: networking.k8s.io/v1, kind: IngressClass, "+
			"metadata: {name: nginx}, spec: {controller: k8s.io/ingress-nginx}}").
			kubectl("create", "--filename=-")
		u.eventually("404", "curl", "-s", "-HHost: shop.test", "http://"+u.devk("ip")+"/v1/index.html")
	})

	t.Run("a claim that pods share", func(t *testing.T) {
		u := u.in(t)
		for _, node := range []string{"devk", "devk-m02"} {
			u.typing("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: "+node+
				"}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Mi}}}}").
				kubectl("create", "--filename=-")
			use := func(command, placement string) string {
				return u.echo(toolbox,
					`--overrides={"spec":{`+placement+
						`"securityContext":{"runAsUser":1000},"volumes":[{"name":"v","persistentVolumeClaim":{"claimName":"`+node+`"}}],
					"containers":[{"name":"c","image":"`+toolbox+`","command":["sh","-c","`+
						command+`"],"volumeMounts":[{"name":"v","mountPath":"/v"}]}]}}`)
			}
			use("echo both >/v/file", `"nodeSelector":{"kubernetes.io/hostname":"`+node+`"},`)
			wantEqual(t, "the second pod", use("cat /v/file", ""), "both")
		}
		u.kubectl("delete", "pods", "--selector=run")
		u.kubectl("delete", "persistentvolumeclaims", "devk", "devk-m02")
		u.eventually("gone", "devk", "ssh", "--", "ls /var/lib/devk/volumes | grep _default_devk || echo gone")
	})

	t.Run("a tunnel", func(t *testing.T) {
		u := u.in(t)
		for name, spec := range map[string]string{
			"open": "ports: [{port: 18071, targetPort: 8080}]", "sctp": "ports: [{port: 18072, protocol: SCTP}]",
			"fenced":  "ports: [{port: 18073, targetPort: 8080}], loadBalancerSourceRanges: [127.0.0.9/32]",
			"classed": "ports: [{port: 18074}], loadBalancerClass: example.test/other",
		} {
			u.typing("{apiVersion: v1, kind: Service, metadata: {name: "+name+
				"}, spec: {type: LoadBalancer, selector: {app: shop}, "+spec+"}}").
				kubectl("create", "--filename=-")
		}
		output, interrupt := u.hold("127.0.0.1:18071", "tunnel")
		defer interrupt()
		wantIn(t, output, "default/sctp:18072/SCTP is not forwarded")
		wantNotIn(t, output, "classed")
		u.awaitPage("open", "http://127.0.0.1:18073", "--interface", "127.0.0.9")
		wantEqual(t, "the answer to a client outside the range", u.try("curl", "-s", "http://127.0.0.1:18073").stdout, "")
	})

	t.Run("a plug-in of kubectl", func(t *testing.T) {
		plugin := writeFile(t, filepath.Join(t.TempDir(), "kubectl-where"), "#!/bin/sh\necho \"$@\"; cat \"${KUBECONFIG%%:*}\"")
		must(0, os.Chmod(plugin, 0o755))(t)
		wantIn(t, u.in(t).with("PATH="+filepath.Dir(plugin)+":"+os.Getenv("PATH")).kubectl("where", "now"),
			"now\n", "current-context: 'devk'")
	})

	t.Run("the addon after a restore", func(t *testing.T) {
		u := u.in(t)
		u.devk("snapshot", "save", "one")
		t.Log(u.succeed("devk", "snapshot", "restore", "one").stderr)
		u.awaitPage("open", u.devk("service", "shop", "--url"))
	})
}

func TestWorkServiceOverSSH(t *testing.T) {
	r := newRack(t, 41)
	h := r.add("a", 11, "")
	r.devk("start", "--driver=ssh", "--ssh-ip-address="+h.ip, "--ssh-key="+r.key)
	r.openShop()
	r.kubectl("expose", "pod/shop-0", "--name=inner", "--port=8080")
	h.sh("mv /usr/bin/perl /usr/bin/perl.gone")
	for setting, connections := range map[string]int{"yes": 300, "no": 4} {
		h.sh("echo AllowTcpForwarding " + setting + " >/etc/ssh/sshd_config.d/00-forwarding.conf; systemctl restart ssh")
		output, interrupt := r.hold("Ctrl-C", "service", "inner", "--url")
		address := strings.Fields(output)[0]
		for range connections {
			idle := must(new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(address, "http://")))(t)
			defer idle.Close()
		}
		r.awaitPage("open", address)
		interrupt()
	}
}
