//go:build integration

package integration

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestHostAgent(t *testing.T) {
	u := newUser(t).withLoopbackProxy()
	// This is how flock(1) and bats run a command: with a lock, and with a pipe that they read to its end.
	u.with("WORK=" + t.TempDir()).sh(`cd "$WORK"
		flock lock devk start --driver=docker --host-images 3>&1 | cat
		flock --nonblock lock true`)
	u.devk("addons", "enable", "registry")
	agents := func(pattern string) []string { return strings.Fields(u.try("pgrep", "-f", pattern).stdout) }
	const agent, parent = "^devk host-agent devk$", "^devk supervise .* host-agent devk$"
	wantEqual(t, "processes of devk's, for three jobs", len(agents("^devk ")), 2)
	wantEqual(t, "the agent's folder", u.run("readlink", "/proc/"+agents(agent)[0]+"/cwd"), "/")
	socket := readFile(t, filepath.Join(u.home, "locks", "devk.agent.address"))
	wantEqual(t, "the socket's mode", u.run("stat", "-c", "%a", socket), "600")

	throughRelay := []string{"devk", "ssh", `. /etc/devk/proxy.env; curl --silent --max-time 3 --proxy "$HTTP_PROXY" http://devk.invalid`}
	wantServed := func() {
		t.Helper()
		u.eventually("the proxy", throughRelay...)
		u.eventually("repositories", u.curl("http://localhost:5000/v2/_catalog")...)
		u.eventually("agent: Serving", "devk", "status")
	}
	wantServed()

	log := filepath.Join(u.home, "profiles", "devk", "agent.log")
	for range 3 {
		u.run("kill", "-KILL", agents(agent)[0])
		wantServed()
	}
	wantEqual(t, "restarts in the log", strings.Count(readFile(t, log), "is started again"), 3)

	u.run("kill", "-KILL", agents(parent)[0], agents(agent)[0])
	status := u.try("devk", "status")
	wantIn(t, status.stdout+status.stderr, "agent: Stopped", "agent.log", "devk start")
	wantEqual(t, "the exit code of status", status.code, 2)
	doctor := u.try("devk", "doctor")
	wantIn(t, doctor.stdout+doctor.stderr, "host agent does not do its jobs")
	u.devk("start")
	wantServed()

	u.devk("stop")
	u.wantNoKeepers()
}
