//go:build integration

package integration

import (
	"bufio"
	"strings"
	"syscall"
	"testing"
)

// slowPod returns a pod that takes some seconds after SIGTERM for its last write, which its sidecar has to outlast.
func slowPod(name, seconds string) string {
	return `
apiVersion: v1
kind: Pod
metadata: {name: ` + name + `}
spec:
  terminationGracePeriodSeconds: 600
  volumes: [{name: data, hostPath: {path: /data}}]
  initContainers:
    - name: sidecar
      image: "` + toolbox + `"
      restartPolicy: Always
      command: [sh, -c, "trap 'echo sidecar >>/data/` + name + `; exit' TERM; sleep 1d & wait"]
      volumeMounts: [{name: data, mountPath: /data}]
  containers:
    - name: database
      image: "` + toolbox + `"
      command: [sh, -c, "trap 'sleep ` + seconds + `; echo flushed >>/data/` + name + `; exit' TERM; sleep 1d & wait"]
      lifecycle: {preStop: {exec: {command: [sh, -c, "echo hook >>/data/` + name + `"]}}}
      volumeMounts: [{name: data, mountPath: /data}]
`
}

func TestStopAndLostDisks(t *testing.T) {
	u := newUser(t)
	u.devk("start", "--driver=docker")
	u.loadToolbox()
	deploy := func(u user, name, seconds string) {
		u.typing(slowPod(name, seconds)).kubectl("apply", "--filename=-")
		u.kubectl("wait", "pod/"+name, "--for=condition=Ready", "--timeout=2m")
	}

	t.Run("each pod gets its grace", func(t *testing.T) {
		u := u.in(t)
		// This one ignores SIGTERM, so its hour is not waited for.
		u.kubectl("run", "deaf", "--image="+toolbox, `--overrides={"spec": {"terminationGracePeriodSeconds": 3600}}`, "--", "sleep", "1d")
		deploy(u, "slow", "15")
		said := u.succeed("devk", "stop").stderr
		wantIn(t, said, "default/slow is shutting down, and may take 10m0s")
		u.devk("start")
		wantEqual(t, "the pod's last writes", u.devk("ssh", "cat /data/slow"), "hook\nflushed\nsidecar")
		u.kubectl("delete", "pod/slow", "pod/deaf", "--force")
	})

	t.Run("a second Ctrl-C cuts the wait short, and so does a flag", func(t *testing.T) {
		u := u.in(t)
		deploy(u, "stuck", "1d")
		stop := u.command(t.Context(), "devk", "stop")
		stop.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		lines := bufio.NewScanner(must(stop.StderrPipe())(t))
		must(0, stop.Start())(t)
		interrupts := 0
		for lines.Scan() {
			if line := lines.Text(); strings.Contains(line, "default/stuck is shutting down") || strings.Contains(line, "Ctrl-C again") {
				must(0, syscall.Kill(-stop.Process.Pid, syscall.SIGINT))(t)
				interrupts++
			}
		}
		must(0, stop.Wait())(t)
		wantEqual(t, "interrupts", interrupts, 2)
		wantIn(t, u.try("devk", "status").stdout, "host: Stopped")

		u.devk("start")
		u.eventually("", "devk", "kubectl", "--", "exec", "stuck", "--", "true")
		wantIn(t, u.succeed("devk", "stop", "--grace-period=4").stderr, "may take 4s")
	})

	t.Run("a cluster whose disk is gone is not passed off as the old one", func(t *testing.T) {
		u := u.in(t)
		u.run("docker", "rm", "--force", "devk")
		u.run("docker", "volume", "rm", "devk")
		u.refused([]string{"start"}, 81, "GUEST_DATA_AT_RISK", "objects and volumes", "devk start -p devk --delete-data")
		wantIn(t, u.answering("n", "start").stdout, "[y/N]", "GUEST_DATA_AT_RISK")
		wantEqual(t, "containers", u.run("docker", "ps", "--all", "--quiet", "--filter=label=devk.cluster"), "")
		wantIn(t, u.succeed("devk", "start", "--delete-data").stderr, "are gone")
		wantEqual(t, "pods", u.kubectl("get", "pods"), "")
	})

	t.Run("a command that destroys asks when its target is in doubt", func(t *testing.T) {
		u := u.in(t)
		u.kubectl("create", "configmap", "kept")
		u.devk("start", "-p=other", "--driver=docker", "--wait=none")
		for _, command := range []string{"reset", "delete", "snapshot restore any", "node delete devk"} {
			got := u.answering("n", strings.Fields(command)...)
			wantIn(t, got.stdout, "context is other", "the cluster devk", "[y/N]", "-p other")
			wantEqual(t, "the exit code of "+command, got.code, 81)
		}
		u.kubectl("get", "configmap", "kept")
		wantNotIn(t, u.answering("n", "delete", "-p=devk").stdout, "[y/N]")
		wantNotIn(t, u.devk("profile", "list"), "devk ")
	})
}
