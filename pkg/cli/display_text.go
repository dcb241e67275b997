package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"devk/pkg/internal/event"
	"devk/pkg/internal/msg"
	"devk/pkg/internal/reason"
)

// plainProgressInterval keeps a long download from filling a CI log.
const plainProgressInterval = 5 * time.Second

// textDisplay writes one line for each step. On a terminal, a last line that is
// rewritten shows what is under way. Write errors are dropped: progress is not the job.
type textDisplay struct {
	out          *os.File
	catalogue    msg.Catalogue
	live         bool
	lastProgress time.Time
}

func newTextDisplay(out *os.File, catalogue msg.Catalogue, getenv func(string) string) *textDisplay {
	return &textDisplay{out: out, catalogue: catalogue, live: term.IsTerminal(int(out.Fd())) && getenv("TERM") != "dumb", lastProgress: time.Now()}
}

func (d *textDisplay) show(e event.Event) {
	text := d.catalogue.Render(e.Message)
	switch e.Kind {
	case event.Info:
		d.line("  " + text)
	case event.Warning:
		d.problem("!", e.Problem)
	case event.StepBegan:
		d.underWay("… " + text)
	case event.StepEnded:
		if !e.Failed {
			d.line("✓ " + text + " (" + seconds(e.Duration) + ")")
		}
	case event.Progress:
		d.progress(e)
	}
}

func (d *textDisplay) progress(e event.Event) {
	text := "↓ " + e.Name + " " + mebibytes(e.Done)
	switch {
	case e.Failed:
	case e.Done == e.Total:
		d.line(text + " (" + seconds(e.Duration) + ")")
	case d.live:
		d.underWay(text + percent(e))
	case time.Since(d.lastProgress) > plainProgressInterval:
		d.lastProgress = time.Now()
		d.line(text + percent(e))
	}
}

func (d *textDisplay) failure(problem *reason.Error) { d.problem("✗", problem) }

func (d *textDisplay) problem(mark string, problem *reason.Error) {
	d.line(mark + " " + d.catalogue.Render(problem.Message) + " [" + string(problem.ID) + "]")
	if problem.Cause != nil {
		d.line("  " + d.catalogue.Text("Cause: {cause}", "cause", strings.ReplaceAll(problem.Cause.Error(), "\n", "\n    ")))
	}
	d.line("  " + d.catalogue.Text("Fix: {fix}", "fix", d.catalogue.Render(problem.Fix())))
}

func (d *textDisplay) line(text string) {
	d.underWay("")
	_, _ = io.WriteString(d.out, text+"\n")
}

func (d *textDisplay) underWay(text string) {
	if !d.live {
		return
	}
	if width, _, err := term.GetSize(int(d.out.Fd())); err == nil && width > 0 && len([]rune(text)) >= width {
		text = string([]rune(text)[:width-1])
	}
	_, _ = io.WriteString(d.out, "\r\x1b[K"+text)
}

func seconds(duration time.Duration) string { return fmt.Sprintf("%.1fs", duration.Seconds()) }

func mebibytes(bytes int64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }

func percent(e event.Event) string {
	if e.Total <= 0 {
		return ""
	}
	return fmt.Sprintf(" %d%%", e.Done*100/e.Total)
}
