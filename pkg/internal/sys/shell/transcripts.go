package shell

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strings"

	"devk/pkg/driver"
)

// Transcript is all that a script printed, its complaints included.
type Transcript struct {
	Text string
	// Err is set if the node stopped answering before the script had ended. A script that fails says so only in the text.
	Err error
}

// Transcripts runs scripts one after another, whether or not any fails. They share one command, since
// reaching a node costs more than a short script does.
func Transcripts(ctx context.Context, runner driver.Runner, scripts []string) []Transcript {
	// The mark is random, so that no log can contain it.
	mark := rand.Text()
	var all, output strings.Builder
	all.WriteString("set +e\n")
	for _, script := range scripts {
		fmt.Fprintf(&all, "(\n%s\n) 2>&1\nprintf %s\n", script, mark)
	}
	err := Stream(ctx, runner, all.String(), &output)
	transcripts, rest := make([]Transcript, len(scripts)), output.String()
	for i := range transcripts {
		var ended bool
		if transcripts[i].Text, rest, ended = strings.Cut(rest, mark); !ended {
			transcripts[i].Err = cmp.Or(err, io.ErrUnexpectedEOF)
		}
	}
	return transcripts
}
