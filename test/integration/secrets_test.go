//go:build integration

package integration

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"devk/pkg/cluster"
)

// decodings returns a text, and all that can be got from it by undoing base64, hexadecimal and gzip.
func decodings(text string, depth int) string {
	all := text
	if depth == 0 {
		return all
	}
	// A pod's log has a prefix on each line, and an encoded value may be wrapped over several.
	unprefixed := regexp.MustCompile(`(?m)^\S+ std(out|err) [FP] `).ReplaceAllString(text, "")
	for _, packed := range strings.Split(unprefixed, "\x1f\x8b")[1:] {
		if reader, err := gzip.NewReader(strings.NewReader("\x1f\x8b" + packed)); err == nil {
			inflated, _ := io.ReadAll(reader)
			all += decodings(string(inflated), depth-1)
		}
	}
	var decoded bytes.Buffer
	for _, run := range regexp.MustCompile(`[A-Za-z0-9+/\n]{16,}`).FindAllString(unprefixed, -1) {
		for skipped := range 4 {
			joined := strings.ReplaceAll(run, "\n", "")
			fromBase64, _ := base64.RawStdEncoding.DecodeString(joined[min(skipped, len(joined)):])
			decoded.Write(fromBase64)
		}
	}
	for _, run := range regexp.MustCompile(`[0-9a-f]{16,}`).FindAllString(unprefixed, -1) {
		fromHex, _ := hex.DecodeString(run)
		decoded.Write(fromHex)
	}
	return all + decodings(decoded.String(), depth-1)
}

// planted has the random part of each of the job's values, by the name of its variable.
type planted map[string]string

func (p planted) foundIn(text string) (names []string) {
	all := decodings(text, 2)
	for name, value := range p {
		// Half of a value is a leak too.
		if strings.Contains(all, value[:len(value)/2]) || strings.Contains(all, value[len(value)/2:]) {
			names = append(names, name)
		}
	}
	return names
}

func (p planted) wantNoneIn(t *testing.T, what, text string) {
	t.Helper()
	if names := p.foundIn(text); len(names) > 0 {
		t.Errorf("%s has the secrets %v", what, names)
	}
}

func (p planted) wantNoneUnder(t *testing.T, dir string) {
	t.Helper()
	must(0, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			p.wantNoneIn(t, path, path+"\n"+readFile(t, path))
		}
		return err
	}))(t)
}

// wantNoneReported asks for every kind of report, and returns the folder of the export.
func (p planted) wantNoneReported(u user) (export string) {
	t := u.t
	t.Helper()
	export = t.TempDir()
	for _, args := range [][]string{
		{"logs", "--export", export, "--verbose"}, {"logs", "--length=500"}, {"logs", "--problems"}, {"doctor", "-o=json"}, {"status"},
	} {
		got := u.try(append([]string{"devk"}, args...)...)
		p.wantNoneIn(t, "devk "+strings.Join(args, " "), got.stdout+got.stderr)
	}
	p.wantNoneUnder(t, export)
	return export
}

func TestNoSecretGetsOut(t *testing.T) {
	u, dir, secrets := newUser(t).with("DEVK_DRIVER=docker", "IMAGE="+toolbox), t.TempDir(), planted{}
	for i := 1; i <= 20; i++ {
		name := fmt.Sprint("S", i)
		secrets[name] = "s" + rand.Text()
		u = u.with(name + "=" + secrets[name])
	}
	u = u.with(`S4=` + secrets["S4"][:14] + `"<\ ` + secrets["S4"][14:])

	got := u.try("devk", "run", "-p=leaky", "--keep-on-failure", "--log-dir="+filepath.Join(dir, "all"),
		"--log-file="+filepath.Join(dir, "one.txt"), "--", "sh", "secrets_job.sh")
	if got.code != 3 {
		t.Fatalf("the job exited with %d:\n%s", got.code, got.stderr)
	}
	u = u.with("DEVK_PROFILE=leaky")
	u.devk("update-context")
	wantIn(t, got.stdout, "the job prints "+secrets["S1"])
	wantIn(t, got.stderr, "default/crashes", "panic: cannot log in with xxxxx")
	secrets.wantNoneIn(t, "what run printed", got.stderr)
	secrets.wantNoneUnder(t, dir)
	wantIn(t, u.run("grep", "-rah", "readable\\|system uses\\|name: crashes", dir), "still readable",
		"the system uses xxxxx", "name: crashes")

	// Without this, the job might have planted nothing. It also shows that ssh and kubectl pass untouched.
	unfiltered := u.devk("ssh", "--", "cat /var/log/pods/default_*/*/*.log /var/log/pods/kube-system_system_*/*/*.log") +
		u.kubectl("get", "pods,configmaps,events", "-o=yaml")
	if found := secrets.foundIn(unfiltered); len(found) != len(secrets) {
		t.Fatalf("the cluster's own logs and objects have only %v", found)
	}

	t.Run("the API server is up", func(t *testing.T) {
		u := u.in(t)
		secrets.wantNoneReported(u)
		testFollowingHidesANewSecret(u)
		var logs strings.Builder
		handle := must(cluster.New("leaky", cluster.Options{Home: u.home, Kubeconfig: u.kubeconfig}))(t)
		must(0, handle.WriteLogs(t.Context(), &logs, 500))(t)
		wantIn(t, logs.String(), "the system uses xxxxx")
		secrets.wantNoneIn(t, "the Go API's logs", logs.String())
	})
	t.Run("a start fails in a component's words", func(t *testing.T) {
		u := u.in(t)
		failed := u.try("devk", "start", "--extra-config=scheduler.v="+secrets["S1"])
		wantIn(t, failed.stderr, "kube-scheduler exits", `invalid argument "xxxxx"`)
		secrets.wantNoneIn(t, "the saved log", readFile(t, filepath.Join(u.home, "profiles", "leaky", "last-start.log")))
	})
	t.Run("the API server and etcd are down", func(t *testing.T) {
		u := u.in(t)
		u.devk("ssh", "--", "systemctl stop kubelet; crictl ps --quiet --name '^(etcd|kube-apiserver)$' | xargs crictl stop --timeout 0")
		export := secrets.wantNoneReported(u)
		wantIn(t, u.run("grep", "-rah", "system uses\\|journal has", export), "the system uses xxxxx", "the journal has xxxxx")
	})
	t.Run("the Secrets cannot be read", func(t *testing.T) {
		u := u.in(t)
		u.devk("ssh", "--", "mv /var/lib/etcd/member /var/lib/etcd/lost")
		export := secrets.wantNoneReported(u)
		wantIn(t, readFile(t, filepath.Join(export, "left-out.txt")), "leaky/journal.log", "leaky/pods/default_prints_")
		wantIn(t, u.devk("logs"), "==> last start <==", "Left out: ")
		wantIn(t, u.devk("logs", "--problems"), "kube-apiserver does not work", "left out")
	})
}

func testFollowingHidesANewSecret(u user) {
	t, value := u.t, "s"+rand.Text()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	follow, path := u.command(ctx, "devk", "logs", "--follow", "--length=5000"), filepath.Join(t.TempDir(), "followed")
	output := must(os.Create(path))(t)
	follow.Stdout = output
	must(0, follow.Start())(t)
	defer func() {
		cancel()
		_, _ = follow.Wait(), output.Close()
	}()
	u.eventually("the journal has xxxxx", "cat", path)
	u.kubectl("create", "secret", "generic", "late", "--from-literal=value="+value)
	u.devk("ssh", "--", "echo 'a late one is "+value+"' | systemd-cat")
	u.eventually("a late one is xxxxx", "cat", path)
}

func TestAClusterThatNeverServedHasItsLogsExported(t *testing.T) {
	u, dir := newUser(t), t.TempDir()
	got := u.try("devk", "run", "--driver=docker", "--extra-config=apiserver.no-such-flag=1", "--log-dir="+dir,
		"--log-file="+filepath.Join(dir, "one.txt"), "--", "true")
	wantIn(t, got.stderr, "unknown flag: --no-such-flag")
	wantIn(t, u.run("grep", "-rl", "unknown flag: --no-such-flag", dir), "one.txt", "problems.txt", "/pods/kube-system_kube-apiserver-")
	wantIn(t, u.run("grep", "-rl", "Started kubelet", dir), "journal.log", "kubelet.log")
}
