//go:build integration && slow

package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// asMinikube puts devk on the PATH under that name too.
func (u user) asMinikube() user {
	u = u.asKind()
	folder := filepath.Dir(u.sh("command -v kubectl"))
	must(0, os.Symlink(must(exec.LookPath("devk"))(u.t), filepath.Join(folder, "minikube")))(u.t)
	return u
}

// TestPeersCommands runs lines of other projects' scripts as they stand, and in their order.
func TestPeersCommands(t *testing.T) {
	lines := readFile(t, filepath.Join(peerFiles(t), "minikube-commands.txt"))
	u := newUser(t).asMinikube()
	u.buildToolbox("docker")
	work := filepath.Dir(writeFile(t, filepath.Join(t.TempDir(), "Dockerfile"), "FROM "+toolbox+"\nCOPY Dockerfile /\n"))
	ran := 0
	for line := range strings.Lines(lines) {
		words := strings.Fields(line)
		if len(words) < 2 || words[0] != "minikube" {
			continue
		}
		if ran++; words[1] == "dashboard" {
			// This one lasts until Ctrl-C, as minikube's does.
			u.typing(headlampStandIn).kubectl("apply", "--namespace=kube-system", "--filename=-")
			_, interrupt := u.hold("http://127.0.0.1:", words[1:]...)
			interrupt()
		} else if got := u.try("sh", "-c", "cd "+work+"; "+line); got.code != 0 {
			t.Errorf("%sexited with %d:\n%s", line, got.code, got.stderr)
		}
		if words[1] == "start" {
			u.loadToolbox()
			u.deployWeb()
		}
	}
	if t.Logf("ran %d lines", ran); ran == 0 {
		t.Error("the file has no line of minikube's")
	}
}

// TestToolsTutorials takes the steps of kubernetes.io's tutorials that use minikube. BusyBox stands in for each image.
func TestToolsTutorials(t *testing.T) {
	u := newUser(t).asMinikube()
	u.sh("minikube version; minikube start; minikube status; kubectl cluster-info")
	u.buildToolbox("docker")
	for _, version := range []string{"v1", "v2"} {
		dir := filepath.Dir(writeFile(t, filepath.Join(t.TempDir(), "Dockerfile"), "FROM "+toolbox+"\n"+
			`CMD echo "$HOSTNAME `+version+`" >/tmp/index.html; cp /tmp/index.html /tmp/v2; echo serving; trap exit TERM; `+
			"httpd -f -p 8080 -h /tmp & wait\n"))
		u.sh("eval $(minikube docker-env); docker build -t stand-in:" + version + " " + dir)
	}
	deploy := func(u user, name, version string) {
		u.sh("kubectl create deployment " + name + " --image=stand-in:" + version + "; kubectl rollout status deployment/" + name)
	}

	t.Run("Hello Minikube", func(t *testing.T) {
		u := u.in(t)
		deploy(u, "hello-node", "v1")
		wantIn(t, u.sh("kubectl get deployments,pods,events; kubectl config view; kubectl logs deployment/hello-node"), "serving")
		u.sh("kubectl expose deployment hello-node --type=LoadBalancer --port=8080")
		u.awaitPage("hello-node", u.sh("minikube service hello-node"))
		wantIn(t, u.sh("minikube addons list; minikube addons enable metrics-server; kubectl get pod,svc -n kube-system"),
			"pod/metrics-server")
		u.eventually("hello-node", "sh", "-c", "kubectl top pods")
		u.sh("minikube addons disable metrics-server; kubectl delete service hello-node")
		u.sh("kubectl delete deployment hello-node --cascade=foreground")
	})

	t.Run("Kubernetes Basics", func(t *testing.T) {
		u := u.in(t)
		const app = "kubernetes-bootcamp"
		const fetch = `curl -sS http://"$(minikube ip):$(kubectl get services/` + app +
			` -o go-template='{{(index .spec.ports 0).nodePort}}')"`
		deploy(u, app, "v1")
		pod := u.sh(`kubectl get pods -o go-template --template '{{range .items}}{{.metadata.name}}{{"\n"}}{{end}}'`)
		u.background("devk", "kubectl", "--", "proxy")
		u.awaitPage(pod, "http://localhost:8001/api/v1/namespaces/default/pods/"+pod+":8080/proxy/")
		wantIn(t, u.sh("kubectl exec "+pod+" -- env; kubectl label pods "+pod+" version=v1"), "HOSTNAME="+pod)
		u.sh("kubectl expose deployment/" + app + " --type=NodePort --port 8080")
		u.eventually(pod, "sh", "-c", fetch)
		u.sh("kubectl delete service -l app=" + app + "; kubectl expose deployment/" + app + " --type=LoadBalancer --port 8080")
		u.sh("kubectl scale deployments/" + app + " --replicas=4; kubectl rollout status deployments/" + app)
		u.eventually("4", "sh", "-c", "url=$(minikube service "+app+" --url); for i in $(seq 60); do curl -s $url; done | sort -u | wc -l")
		u.sh("kubectl set image deployments/" + app + " stand-in=stand-in:v2; kubectl rollout status deployments/" + app)
		u.eventually(" v2", "sh", "-c", fetch)
		u.sh("kubectl rollout undo deployments/" + app + "; kubectl rollout status deployments/" + app)
		u.eventually(" v1", "sh", "-c", fetch)
		u.sh("kubectl delete deployments/" + app + " services/" + app)
	})

	t.Run("Ingress on Minikube", func(t *testing.T) {
		u := u.in(t)
		u.sh("minikube addons enable ingress")
		for name, version := range map[string]string{"web": "v1", "web2": "v2"} {
			deploy(u, name, version)
			u.sh("kubectl expose deployment " + name + " --type=NodePort --port=8080")
		}
		u.awaitPage(" v1", u.sh("minikube service web --url"))
		u.sh("kubectl create ingress example --class=nginx " +
			"--rule='hello-world.example/*=web:8080' --rule='hello-world.example/v2*=web2:8080'")
		ip := u.sh("minikube ip")
		u.eventually(ip, "sh", "-c", "kubectl get ingress example")
		u.awaitPage(" v1", "http://hello-world.example", "--resolve", "hello-world.example:80:"+ip)
		u.awaitPage(" v2", "http://hello-world.example/v2", "--resolve", "hello-world.example:80:"+ip)
	})

	t.Run("a PersistentVolume", func(t *testing.T) {
		u := u.in(t)
		u.typing("sudo mkdir /mnt/data\nsudo sh -c 'echo stored >/mnt/data/index.html'\n").sh("minikube ssh")
		const size = "storageClassName: manual, accessModes: [ReadWriteOnce]"
		u.apply(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: task},
  spec: {` + size + `, capacity: {storage: 10Gi}, hostPath: {path: /mnt/data}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: task}, spec: {` + size + `, resources: {requests: {storage: 3Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: task}, spec: {volumes: [{name: task, persistentVolumeClaim: {claimName: task}}],
  containers: [{name: task, image: "stand-in:v1", volumeMounts: [{name: task, mountPath: /www}]}]}}`)
		u.awaitKubectl("stored", "exec", "task", "--", "cat", "/www/index.html")
	})
	u.sh("minikube stop; minikube delete")
}
