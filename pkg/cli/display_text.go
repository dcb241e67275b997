package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"devk/pkg/internal/report/event"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
)

const (
	// plainProgressInterval keeps a long download from filling a CI log.
	plainProgressInterval = 5 * time.Second
	frameInterval         = 100 * time.Millisecond
	maxLiveLines          = 6
)

// The colours of marks, as a terminal's codes.
const (
	red    = "31"
	green  = "32"
	yellow = "33"
)

// textDisplay writes one line for each step. On a terminal, the last lines are
// redrawn to show what is under way. Write errors are dropped: progress is not the job.
type textDisplay struct {
	out          io.Writer
	catalogue    msg.Catalogue
	live, colour bool

	mu           sync.Mutex
	lastProgress time.Time
	underWay     []event.Event
	drawn        int
	nextFrame    *time.Timer
}

func newTextDisplay(out *os.File, catalogue msg.Catalogue, getenv func(string) string) *textDisplay {
	live := term.IsTerminal(int(out.Fd())) && getenv("TERM") != "dumb" && getenv("CI") == "" && understandsEscapes(out)
	return &textDisplay{out: out, catalogue: catalogue, live: live, colour: live && getenv("NO_COLOR") == "", lastProgress: time.Now()}
}

func (d *textDisplay) show(e event.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	text := d.catalogue.Render(e.Message)
	switch e.Kind {
	case event.Info:
		d.draw("  " + text)
	case event.Warning:
		d.draw(d.problem(d.paint(yellow, "!"), e.Problem)...)
	case event.StepBegan:
		d.underWay = append(d.underWay, e)
		d.draw()
	case event.StepEnded:
		d.finish(e, d.paint(green, "✓")+" "+text+" ("+seconds(e.Duration)+")")
	case event.Progress:
		d.progress(e)
	}
}

func (d *textDisplay) find(e event.Event) int {
	return slices.IndexFunc(d.underWay, func(other event.Event) bool {
		return other.Name == e.Name && other.Message.String() == e.Message.String()
	})
}

func (d *textDisplay) finish(e event.Event, line string) {
	if i := d.find(e); i >= 0 {
		d.underWay = slices.Delete(d.underWay, i, i+1)
	}
	if e.Failed {
		d.draw()
	} else {
		d.draw(line)
	}
}

func (d *textDisplay) progress(e event.Event) {
	if e.Done == e.Total {
		d.finish(e, fmt.Sprintf("↓ %s %s (%s, %s)", e.Name, mebibytes(e.Done), seconds(e.Duration), rate(e.Done, e.Duration)))
		return
	}
	if i := d.find(e); i >= 0 {
		d.underWay[i] = e
	} else {
		d.underWay = append(d.underWay, e)
		d.draw()
	}
	if !d.live && time.Since(d.lastProgress) > plainProgressInterval {
		d.lastProgress = time.Now()
		d.draw(transferLine(e, time.Since(e.Began), 0))
	}
}

func (d *textDisplay) failure(problem *reason.Error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.underWay = nil
	d.draw(d.problem(d.paint(red, "✗"), problem)...)
}

func (d *textDisplay) problem(mark string, problem *reason.Error) []string {
	lines := []string{mark + " " + d.catalogue.Render(problem.Message) + " [" + string(problem.ID) + "]"}
	if problem.Cause != nil {
		lines = append(lines, "  "+d.catalogue.Text("Cause: {cause}", "cause", strings.ReplaceAll(problem.Cause.Error(), "\n", "\n    ")))
	}
	return append(lines, "  "+d.catalogue.Text("Fix: {fix}", "fix", d.catalogue.Render(problem.Fix())))
}

func (d *textDisplay) paint(colour, text string) string {
	if !d.colour {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

// draw writes lines that stay, and below them all that is under way.
func (d *textDisplay) draw(lines ...string) {
	var frame strings.Builder
	if d.drawn > 0 {
		fmt.Fprintf(&frame, "\r\x1b[%dA\x1b[J", d.drawn)
	}
	for _, line := range lines {
		frame.WriteString(line + "\n")
	}
	if d.drawn = 0; d.live && len(d.underWay) > 0 {
		d.drawn = min(len(d.underWay), maxLiveLines)
		// With wrapping off, each takes one row however wide its letters are.
		frame.WriteString("\x1b[?7l")
		for _, e := range d.underWay[:d.drawn] {
			frame.WriteString(d.liveLine(e, time.Since(e.Began)) + "\n")
		}
		frame.WriteString("\x1b[?7h")
		if d.nextFrame == nil {
			d.nextFrame = time.AfterFunc(frameInterval, d.animate)
		}
	}
	if frame.Len() > 0 {
		_, _ = io.WriteString(d.out, frame.String())
	}
}

func (d *textDisplay) animate() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.nextFrame = nil
	d.draw()
}

func (d *textDisplay) liveLine(e event.Event, elapsed time.Duration) string {
	const barWidth = 20
	if e.Kind == event.Progress {
		return transferLine(e, elapsed, barWidth)
	}
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	return string(spinner[int(elapsed/frameInterval)%len(spinner)]) + " " + d.catalogue.Render(e.Message) + " (" + seconds(elapsed) + ")"
}

func transferLine(e event.Event, elapsed time.Duration, barWidth int) string {
	line := "↓ " + e.Name + " "
	if e.Total > 0 {
		done := min(e.Done, e.Total)
		if filled := int(done * int64(barWidth) / e.Total); barWidth > 0 {
			line += strings.Repeat("█", filled) + strings.Repeat("░", barWidth-filled) + " "
		}
		line += fmt.Sprintf("%d%% ", done*100/e.Total)
	}
	return line + mebibytes(e.Done) + " " + rate(e.Done, elapsed)
}

func seconds(duration time.Duration) string { return fmt.Sprintf("%.1fs", duration.Seconds()) }

func mebibytes(bytes int64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }

func rate(bytes int64, elapsed time.Duration) string {
	return mebibytes(int64(float64(bytes)/max(elapsed, time.Millisecond).Seconds())) + "/s"
}
