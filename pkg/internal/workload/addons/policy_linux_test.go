package addons

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// flakyCurl fails the first two lists, as a busy API server does. Its watch stays open and tells nothing.
const flakyCurl = `
[[ $* != *watch=true* ]] || exec sleep 600
for try in 1 2; do mkdir "$DIR/try$try" 2>/dev/null && exit 28; done
echo "$POLICIES"`

func TestThePolicyScriptAsksAgainWhenAListFails(t *testing.T) {
	for name, test := range map[string]struct{ policies, mark string }{
		"it gets ready":        {`{"items":[]}`, "ready"},
		"it enforces a policy": {`{"items":[{}]}`, "enforced"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			inDir := strings.NewReplacer("/var/run/secrets/kubernetes.io/serviceaccount", "$DIR", "/state", "$DIR", "/dev/shm", "$DIR")
			for file, text := range map[string]string{
				"run": inDir.Replace(embeddedFile("network-policy.sh")), "token": "",
				"curl": flakyCurl, "nft": "", "kube-router": `: >"$DIR/enforced"; exec sleep 600`,
			} {
				if err := os.WriteFile(filepath.Join(dir, file), []byte("#!/bin/bash\n"+text), 0o700); err != nil {
					t.Fatal(err)
				}
			}
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			script := exec.CommandContext(ctx, "bash", filepath.Join(dir, "run"))
			script.Env = []string{"PATH=" + dir + ":" + os.Getenv("PATH"), "DIR=" + dir, "POLICIES=" + test.policies,
				"HELD_RANGES=", "KUBERNETES_SERVICE_HOST=api.invalid", "KUBERNETES_SERVICE_PORT=443"}
			script.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			script.Cancel = func() error { return syscall.Kill(-script.Process.Pid, syscall.SIGKILL) }
			if err := script.Start(); err != nil {
				t.Fatal(err)
			}
			defer func() { cancel(); _ = script.Wait() }()
			for {
				if _, err := os.Stat(filepath.Join(dir, test.mark)); err == nil {
					return
				}
				select {
				case <-ctx.Done():
					t.Fatalf("the script never left the mark %q", test.mark)
				case <-time.After(50 * time.Millisecond):
				}
			}
		})
	}
}
