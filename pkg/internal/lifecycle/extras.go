package lifecycle

import (
	"context"

	"devk/pkg/driver"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/provision"
)

// prepareExtras gathers what the spec asks for besides Kubernetes, before anything is created.
func (s *start) prepareExtras(context.Context) error { return nil }

// extraChanges are made on the node before kubeadm runs.
func (s *start) extraChanges() []provision.Change { return nil }

// finishExtras runs beside the wait, once kubeadm has finished.
func (s *start) finishExtras(context.Context, driver.Runner, *kube.Client) error { return nil }
