package driver

import (
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
)

// Failure is a kind of error that devk acts on, or has advice and an exit code for.
// Match one with errors.Is. Its value is an ID that `devk explain` knows.
type Failure string

// The failures of drivers.
const (
	// ErrNotInstalled, ErrNotRunning and ErrPermission say why the provider cannot be used.
	// With them, devk passes over a driver, and `delete --force` gives a cluster up.
	ErrNotInstalled = Failure(reason.ProviderMissing)
	ErrNotRunning   = Failure(reason.ProviderStopped)
	ErrPermission   = Failure(reason.ProviderPermission)
	// ErrUnreachable is for a host that does not answer. Its node stays a member, and is left as it is.
	ErrUnreachable = Failure(reason.SSHUnreachable)
	// ErrNameTaken is for a machine, disk or network of the wanted name that the cluster's owner did not create.
	ErrNameTaken = Failure(reason.NameTaken)
	// ErrSubnetTaken is for EnsureNetwork when no candidate is free.
	ErrSubnetTaken = Failure(reason.SubnetTaken)
	// ErrFailed is for all else that the provider refuses.
	ErrFailed = Failure(reason.DriverFailed)
)

func (f Failure) Error() string { return string(f) }

// Reason is the failure's ID.
func (f Failure) Reason() string { return string(f) }

// New returns an error of this kind that says what failed and why. An empty fix leaves the kind's general advice.
func (f Failure) New(what string, cause error, fix string) error {
	return reason.ID(f).New(msg.Template(what)).Because(cause).WithFix(msg.Template(fix))
}
