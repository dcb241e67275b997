package drivertest

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"devk/pkg/driver"
)

// keptFile is where a node keeps data.
const keptFile = "/var/lib/conformance"

func (s *suite) nothingThere(ctx context.Context, t *testing.T) {
	s.wantState(ctx, t, driver.Missing)
	twice(t, "Stop", func() error { return s.driver.Stop(ctx, s.machine) })
	twice(t, "Kill", func() error { return s.driver.Kill(ctx, s.machine) })
	twice(t, "Remove", func() error { return s.driver.Remove(ctx, s.machine) })
	twice(t, "RemoveCluster", func() error { return s.driver.RemoveCluster(ctx, s.machine.Cluster) })
	if err := s.driver.Start(ctx, s.machine); err == nil {
		t.Error("a machine that does not exist was started")
	}
	twice(t, "Validate", func() error { return s.driver.Validate(ctx, s.machine) })
	s.wantState(ctx, t, driver.Missing)
}

func (s *suite) examine(ctx context.Context, t *testing.T) {
	facts, err := s.adopter.Examine(ctx, s.machine)
	if err != nil || facts.Arch != s.kit.Arch() || !facts.IP.IsValid() {
		t.Fatalf("Examine = %+v, %v", facts, err)
	}
	s.wantState(ctx, t, driver.Missing)
}

func (s *suite) image(ctx context.Context, t *testing.T) {
	if has, err := s.driver.HasImage(ctx, s.kit); err != nil {
		t.Fatalf("HasImage: %v", err)
	} else if !has {
		if err := s.driver.BuildImage(ctx, s.kit); err != nil {
			t.Fatalf("BuildImage: %v", err)
		}
	}
	if has, err := s.driver.HasImage(ctx, s.kit); err != nil || !has {
		t.Fatalf("HasImage = %v, %v after BuildImage", has, err)
	}
}

func (s *suite) network(ctx context.Context, t *testing.T) {
	candidates := s.candidates()
	subnet, err := s.driver.EnsureNetwork(ctx, s.machine.Cluster, candidates)
	if err != nil {
		t.Fatalf("EnsureNetwork: %v", err)
	}
	if again, err := s.driver.EnsureNetwork(ctx, s.machine.Cluster, candidates[len(candidates)-1:]); err != nil || again != subnet {
		t.Fatalf("EnsureNetwork gave %s, and then %s, %v", subnet, again, err)
	}
	s.machine.Subnet, s.machine.IP = subnet, subnet.Addr().Next().Next()
}

// severalAtOnce creates and removes workers side by side. It boots none, to spare an emulating host.
func (s *suite) severalAtOnce(ctx context.Context, t *testing.T) {
	count := 3
	if s.driver.Traits().SingleNode {
		count = 0
	}
	each := func(what string, call func(driver.Machine) error) {
		var group errgroup.Group
		worker := s.machine
		worker.APIPort, worker.Ports = 0, nil
		for i := range count {
			worker.Name, worker.IP = fmt.Sprintf("%s-m%02d", s.machine.Name, i+2), worker.IP.Next()
			own := worker
			group.Go(func() error { return call(own) })
		}
		if err := group.Wait(); err != nil {
			t.Fatalf("%s: %v", what, err)
		}
	}
	each("Create", func(worker driver.Machine) error { return s.driver.Create(ctx, worker, s.kit) })
	each("Remove", func(worker driver.Machine) error {
		if status, err := s.driver.Inspect(ctx, worker); err != nil || status.State == driver.Missing {
			t.Errorf("Inspect = %s, %v after %s was created", status.State, err, worker.Name)
		}
		return s.driver.Remove(ctx, worker)
	})
}

func (s *suite) create(ctx context.Context, t *testing.T) {
	twice(t, "Create", func() error { return s.driver.Create(ctx, s.machine, s.kit) })
	if status, err := s.driver.Inspect(ctx, s.machine); err != nil || status.State == driver.Missing {
		t.Fatalf("Inspect = %s, %v after Create", status.State, err)
	}
}

func (s *suite) start(ctx context.Context, t *testing.T) {
	twice(t, "Start", func() error { return s.driver.Start(ctx, s.machine) })
	s.wantState(ctx, t, driver.Running)
	s.connect(ctx, t)
	s.output(ctx, t, "echo kept >"+keptFile)
	twice(t, "Create while it runs", func() error { return s.driver.Create(ctx, s.machine, s.kit) })
	s.wantOutput(ctx, t, "cat "+keptFile, "kept")
	if err := s.driver.Console(ctx, s.machine, new(strings.Builder)); err != nil {
		t.Errorf("Console: %v", err)
	}
}

func (s *suite) anotherOwner(ctx context.Context, t *testing.T) {
	stranger := s.machine
	stranger.Cluster.Owner, stranger.Cluster.Dir = "fedcba9876543210", t.TempDir()
	// They may refuse or do nothing. What counts is that the machine is untouched.
	_ = s.driver.Stop(ctx, stranger)
	_ = s.driver.Kill(ctx, stranger)
	_ = s.driver.Remove(ctx, stranger)
	_ = s.driver.RemoveCluster(ctx, stranger.Cluster)
	if status, err := s.driver.Inspect(ctx, stranger); err == nil && status.State != driver.Missing {
		t.Errorf("another owner sees the machine as its own: %s", status.State)
	}
	s.wantState(ctx, t, driver.Running)
	s.wantOutput(ctx, t, "cat "+keptFile, "kept")
}

func (s *suite) stop(ctx context.Context, t *testing.T) {
	// Only a clean shutdown runs ExecStop, and waits for it. /var may be a mount, which must stay until then.
	s.output(ctx, t, `systemd-run --quiet --service-type=oneshot --remain-after-exit --property=DefaultDependencies=no \
		--property=Conflicts=shutdown.target --property=Before=shutdown.target --property=RequiresMountsFor=/var/lib \
		--property='ExecStop=/bin/sh -c "sleep 1; touch `+keptFile+`.clean"' true`)
	s.disconnect()
	twice(t, "Stop", func() error { return s.driver.Stop(ctx, s.machine) })
	s.wantState(ctx, t, driver.Stopped)
}

func (s *suite) startAgain(ctx context.Context, t *testing.T) {
	twice(t, "Start", func() error { return s.driver.Start(ctx, s.machine) })
	s.connect(ctx, t)
	s.wantOutput(ctx, t, "cat "+keptFile, "kept")
	// Stopping a node does not shut an adopted host down.
	if s.adopter == nil {
		s.output(ctx, t, "test -e "+keptFile+".clean")
		s.identity(ctx, t)
	}
}

func (s *suite) kill(ctx context.Context, t *testing.T) {
	s.output(ctx, t, "echo synced >"+keptFile+"; sync "+keptFile)
	s.disconnect()
	twice(t, "Kill", func() error { return s.driver.Kill(ctx, s.machine) })
	s.wantState(ctx, t, driver.Stopped)
	twice(t, "Start", func() error { return s.driver.Start(ctx, s.machine) })
	s.connect(ctx, t)
	s.wantOutput(ctx, t, "cat "+keptFile, "synced")
}

func (s *suite) remove(ctx context.Context, t *testing.T) {
	s.disconnect()
	twice(t, "Remove", func() error { return s.driver.Remove(ctx, s.machine) })
	s.wantState(ctx, t, driver.Missing)
}

func (s *suite) removeCluster(ctx context.Context, t *testing.T) {
	s.create(ctx, t)
	twice(t, "Start", func() error { return s.driver.Start(ctx, s.machine) })
	twice(t, "RemoveCluster", func() error { return s.driver.RemoveCluster(ctx, s.machine.Cluster) })
	s.wantState(ctx, t, driver.Missing)
	if s.adopter != nil {
		return
	}
	if free := s.candidates(); free[0] != s.machine.Subnet && s.machine.Subnet == s.driver.Traits().FirstSubnet {
		t.Errorf("the host still has a route to %s", s.machine.Subnet)
	}
}
