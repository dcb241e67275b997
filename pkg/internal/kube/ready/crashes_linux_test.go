package ready

import (
	"strings"
	"testing"

	"devk/pkg/internal/sys/shell"
	"devk/pkg/internal/sys/shell/shelltest"
)

// exitedProxy stands in for a node that was started again, where kube-proxy has exited with 2 after three seconds.
const exitedProxy = `
stat() { echo 1000; }
journalctl() { [[ $2 != containerd ]] || echo "$journal"; }
crictl() {
	case $1 in
	ps) echo 53a0942a ;;
	inspect) printf 'kube-proxy 2 3 @1005 @1008' ;;
	logs) echo 'last words' ;;
	esac
}
`

func TestAContainerThatWasToldToStopHasNotCrashed(t *testing.T) {
	for journal, want := range map[string]string{
		``: "kube-proxy\nlast words",
		`level=info msg="StopContainer for \"23ad2b94\" with timeout 30 (s)"`: "kube-proxy\nlast words",
		`level=info msg="StopContainer for \"53a0942a\" with timeout 30 (s)"`: "",
	} {
		got, err := shell.Output(t.Context(), shelltest.ThisComputer{}, shell.Vars("journal", journal)+exitedProxy+crashScript)
		if err != nil || got != want {
			t.Errorf("after %q: got %q, %v; want %q", journal, got, err, want)
		}
	}
}

func TestTheCauseOfACrashIsTheError(t *testing.T) {
	const warning, failed = "W0102 03:04:05.6 1 a.go:1] a warning\n", "kubelet.service: Failed with result 'exit-code'.\n"
	for _, test := range []struct{ kubelet, container, want string }{
		{strings.Repeat("panic: no such gate\nmain.main()\n"+failed, 2), "", "kubelet\npanic: no such gate"},
		{strings.Repeat("cannot start\n"+warning+failed, 2), "", "kubelet\ncannot start"},
		{"", "cannot listen\n" + strings.Repeat(warning, 3), "kube-proxy\ncannot listen"},
		{"", warning, "kube-proxy\nit exited with 2, and logged no error"},
	} {
		node := shell.Vars("said", test.kubelet, "words", test.container) +
			strings.Replace(exitedProxy, "echo 'last words'", `printf %s "$words"`, 1) +
			`journalctl() { [[ $2 != kubelet ]] || echo "$said"; }` + "\n"
		if got, err := shell.Output(t.Context(), shelltest.ThisComputer{}, node+crashScript); err != nil || got != test.want {
			t.Errorf("got %q, %v; want %q", got, err, test.want)
		}
	}
}
