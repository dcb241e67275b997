// Package event carries what devk is doing to whoever shows it.
package event

import (
	"time"

	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
)

// Kind says which fields of an Event matter.
type Kind int

// The kinds of event.
const (
	Info Kind = iota
	Warning
	// StepBegan and StepEnded frame a step that people are told about.
	StepBegan
	StepEnded
	// Span is a finished piece of work that only traces show.
	Span
	Progress
)

// Event is one thing that happened.
type Event struct {
	Kind Kind
	// Name identifies a step, span or transfer. It is never translated.
	Name    string
	Message msg.Message
	// Problem is what a Warning is about.
	Problem  *reason.Error
	Began    time.Time
	Duration time.Duration
	Failed   bool
	// Done and Total are bytes. Total is negative if it is not known.
	Done, Total int64
}

// Reporter receives events, from several goroutines at once. A nil one drops them.
type Reporter func(Event)

func (r Reporter) emit(e Event) {
	if r != nil {
		r(e)
	}
}

// Info says something that needs no action.
func (r Reporter) Info(template msg.Template, pairs ...string) {
	r.emit(Event{Kind: Info, Message: msg.New(template, pairs...)})
}

// Say is Info for a message that is made already.
func (r Reporter) Say(message msg.Message) { r.emit(Event{Kind: Info, Message: message}) }

// Warn reports a problem that devk carries on after.
func (r Reporter) Warn(problem *reason.Error) {
	r.emit(Event{Kind: Warning, Message: problem.Message, Problem: problem})
}

// Step announces work, runs it and reports how long it took.
func (r Reporter) Step(name string, message msg.Message, work func() error) error {
	r.emit(Event{Kind: StepBegan, Name: name, Message: message, Began: time.Now()})
	return r.timed(Event{Kind: StepEnded, Name: name, Message: message}, work)
}

// Span times work for the trace.
func (r Reporter) Span(name string, work func() error) error {
	return r.timed(Event{Kind: Span, Name: name}, work)
}

func (r Reporter) timed(e Event, work func() error) error {
	e.Began = time.Now()
	err := work()
	e.Duration, e.Failed = time.Since(e.Began), err != nil
	r.emit(e)
	return err
}
