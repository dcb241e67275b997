package cli

import (
	"context"
	"os/exec"
	"runtime"
)

// openInBrowser does not say if it fails. Its callers print the URL anyway, for where there is no browser.
func openInBrowser(ctx context.Context, url string) {
	opener := map[string][]string{"darwin": {"open"}, "windows": {"rundll32", "url.dll,FileProtocolHandler"}}[runtime.GOOS]
	if opener == nil {
		opener = []string{"xdg-open"}
	}
	_ = exec.CommandContext(context.WithoutCancel(ctx), opener[0], append(opener[1:], url)...).Start()
}
