package drivertest

import (
	"errors"
	"fmt"
	"testing"

	"devk/pkg/driver"
	"devk/pkg/internal/report/reason"
)

type namedKit struct{ driver.Kit }

func (namedKit) ID() string { return "kit" }

func TestMemory(t *testing.T) { Run(t, Subject{Driver: new(Memory), Kit: namedKit{}, NoGuest: true}) }

func TestFailuresAreTold(t *testing.T) {
	cause := errors.New("the socket is closed")
	err := fmt.Errorf("starting: %w", driver.ErrNotRunning.New("The {cloud} is down", cause, "Start it."))
	known := reason.Of(err)
	if !errors.Is(err, driver.ErrNotRunning) || errors.Is(err, driver.ErrPermission) || !errors.Is(err, cause) ||
		known.ExitCode() != 63 || known.Message.String() != "The {cloud} is down" || known.Fix().String() != "Start it." {
		t.Errorf("got %+v", known)
	}
}
