package redact

import (
	"context"
	"fmt"
	"log/slog"

	"devk/pkg/internal/report/event"
	"devk/pkg/internal/report/reason"
)

// filteredError has a filtered text, and still matches all that the original does.
type filteredError struct {
	text     string
	original error
}

func (e filteredError) Error() string { return e.text }
func (e filteredError) Unwrap() error { return e.original }

// Error returns an error whose text has no secrets.
func (f *Filter) Error(err error) error {
	if err == nil {
		return nil
	}
	if text := f.Text(err.Error()); text != err.Error() {
		return filteredError{text, err}
	}
	return err
}

// Problem returns a copy of a failure whose message, cause and fix have no secrets.
func (f *Filter) Problem(problem *reason.Error) *reason.Error {
	if problem == nil {
		return nil
	}
	return problem.MapValues(f.Text).Because(f.Error(problem.Cause))
}

// Reporter filters each event on its way to the next reporter.
func (f *Filter) Reporter(next event.Reporter) event.Reporter {
	if next == nil {
		return nil
	}
	return func(e event.Event) {
		e.Message, e.Problem = e.Message.MapValues(f.Text), f.Problem(e.Problem)
		next(e)
	}
}

// Logger filters each record on its way to the next logger.
func (f *Filter) Logger(next *slog.Logger) *slog.Logger {
	return slog.New(logHandler{f, next.Handler()})
}

type logHandler struct {
	filter *Filter
	next   slog.Handler
}

func (h logHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.next.Enabled(ctx, level)
}

func (h logHandler) WithGroup(name string) slog.Handler {
	return logHandler{h.filter, h.next.WithGroup(name)}
}

func (h logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	filtered := make([]slog.Attr, len(attrs))
	for i, attr := range attrs {
		filtered[i] = h.filtered(attr)
	}
	return logHandler{h.filter, h.next.WithAttrs(filtered)}
}

func (h logHandler) Handle(ctx context.Context, record slog.Record) error {
	filtered := slog.NewRecord(record.Time, record.Level, h.filter.Text(record.Message), record.PC)
	for attr := range record.Attrs {
		filtered.AddAttrs(h.filtered(attr))
	}
	return h.next.Handle(ctx, filtered)
}

// filtered leaves a value of any type as it is, unless its printed form has a secret.
func (h logHandler) filtered(attr slog.Attr) slog.Attr {
	value := attr.Value.Resolve()
	if kind := value.Kind(); kind != slog.KindString && kind != slog.KindAny && kind != slog.KindGroup {
		return attr
	}
	printed := fmt.Sprintf("%+v", value.Any())
	if text := h.filter.Text(printed); text != printed {
		return slog.String(attr.Key, text)
	}
	return attr
}
