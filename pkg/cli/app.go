package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"

	"devk/pkg/config"
	"devk/pkg/driver"
	"devk/pkg/internal/drivers"
	"devk/pkg/internal/live"
	"devk/pkg/internal/report/event"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
)

// app is one run of devk.
type app struct {
	stdin, stdout, stderr *os.File
	getenv                func(string) string
	catalogue             msg.Catalogue
	drivers               drivers.Set
	settings              []config.Setting

	// These are set once the command line has been read.
	parsed  bool
	profile string
	// profileNamed is true if -p was typed. The profile "devk" may then not be the user's default.
	profileNamed bool
	output       outputFormat
	env          live.Env
	// reporting is true once the command has only its result left to print.
	reporting bool

	mu      sync.Mutex
	display display
	timed   []event.Event
	log     logBuffer
}

// display shows events and the final failure. Its calls never overlap.
type display interface {
	show(event.Event)
	failure(*reason.Error)
}

func (a *app) report(e event.Event) {
	switch e.Kind {
	case event.Info, event.Warning:
		a.env.Log.Info(e.Message.String())
	case event.StepEnded, event.Span:
		a.env.Log.Info("finished", "step", e.Name, "took", e.Duration, "failed", e.Failed)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if e.Kind == event.StepEnded || e.Kind == event.Span {
		a.timed = append(a.timed, e)
	}
	e.Problem = a.aimed(e.Problem)
	a.display.show(e)
}

// aimed makes a problem's advice name this command's cluster, unless a command with no -p is sure to mean the same one.
func (a *app) aimed(problem *reason.Error) *reason.Error {
	if problem == nil || a.profile == state.DefaultName && !a.profileNamed || state.CheckName(a.profile) != nil {
		return problem
	}
	return problem.ForProfile(a.profile)
}

func (a *app) text(template msg.Template, pairs ...string) string {
	return a.catalogue.Text(template, pairs...)
}

// cluster opens the profile that the command names.
func (a *app) cluster() (*live.Cluster, error) { return a.env.Open(a.profile) }

// print writes a command's result to standard output.
func (a *app) print(text string) error {
	a.reporting = true
	_, err := io.WriteString(a.stdout, text)
	return err
}

// printResult writes value if JSON was asked for, and text otherwise.
func printResult[T any](a *app, value T, text string) error {
	if a.output != formatJSON {
		return a.print(text)
	}
	data, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("encoding the result: %w", err)
	}
	return a.print(string(data) + "\n")
}

// exitWith ends the command with a code and no message.
func exitWith(code int) error {
	if code == 0 {
		return nil
	}
	return &driver.ExitError{Code: code}
}
