package ready

import (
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
