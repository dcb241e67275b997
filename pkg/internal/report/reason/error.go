// Package reason gives every failure a stable ID, an exit code, a cause and a fix.
package reason

import (
	"context"
	"errors"
	"io/fs"
	"syscall"

	"devk/pkg/internal/report/msg"
)

// ID names a kind of failure. Scripts match on it, so it never changes.
type ID string

// Error is a failure that can be shown to a person.
type Error struct {
	ID      ID
	Message msg.Message
	// Cause is the fault as it was seen, if there is more to say than Message.
	Cause error
	fix   msg.Message
}

// New says what failed. See msg.New for the arguments.
func (id ID) New(template msg.Template, pairs ...string) *Error {
	return &Error{ID: id, Message: msg.New(template, pairs...)}
}

// WithFix replaces the reason's general advice with advice for this case.
func (e *Error) WithFix(template msg.Template, pairs ...string) *Error {
	e.fix = msg.New(template, pairs...)
	return e
}

// Because records the underlying fault.
func (e *Error) Because(cause error) *Error {
	e.Cause = cause
	return e
}

// MapValues returns a copy of the failure, in which the values of the message and of the fix are changed.
func (e *Error) MapValues(change func(string) string) *Error {
	return &Error{ID: e.ID, Message: e.Message.MapValues(change), Cause: e.Cause, fix: e.fix.MapValues(change)}
}

// Fix says what to do about the failure.
func (e *Error) Fix() msg.Message {
	if !e.fix.IsZero() {
		return e.fix
	}
	return msg.New(e.ID.Info().Fix)
}

func (e *Error) Error() string {
	if e.Cause == nil {
		return e.Message.String()
	}
	return e.Message.String() + ": " + e.Cause.Error()
}

func (e *Error) Unwrap() error { return e.Cause }

// Is lets errors.Is match a target that stands for a reason, such as a driver.Failure.
func (e *Error) Is(target error) bool {
	kind, ok := target.(interface{ Reason() string })
	return ok && kind.Reason() == string(e.ID)
}

// Wrap gives err this reason, unless it is nil or has a better one already.
func (id ID) Wrap(err error, template msg.Template, pairs ...string) error {
	if _, known := errors.AsType[*Error](err); known || err == nil {
		return err
	}
	return id.New(template, pairs...).Because(err)
}

// Is reports whether err has this reason.
func (id ID) Is(err error) bool {
	known, ok := errors.AsType[*Error](err)
	return ok && known.ID == id
}

// Of finds or makes the reason for any error.
func Of(err error) *Error {
	known, isKnown := errors.AsType[*Error](err)
	switch {
	case errors.Is(err, context.Canceled):
		return Interrupted.New("Interrupted")
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return DiskFull.New("The disk is full").Because(err)
	case isKnown:
		return known
	case errors.Is(err, fs.ErrPermission):
		return HostPermission.New("Permission was denied").Because(err)
	default:
		return Internal.New("Something unexpected went wrong").Because(err)
	}
}

// ExitCode is the status that devk exits with on this failure.
func (e *Error) ExitCode() int { return e.ID.Info().ExitCode }
