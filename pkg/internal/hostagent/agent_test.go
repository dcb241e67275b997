package hostagent

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestAgentKeepsJobsRunningAndEndsWithTheLast(t *testing.T) {
	steady, failing := Job{Kind: Relay, Listen: "steady"}, Job{Kind: Images, Listen: "failing"}
	var wanted atomic.Pointer[[]Job]
	var begun, failed, live atomic.Int32
	wanted.Store(&[]Job{steady, failing})
	// The place is too long for a socket.
	place := Place(filepath.Join(t.TempDir(), strings.Repeat("long", 30), "agent"))
	agent := &Agent{Place: place, Log: slog.New(slog.DiscardHandler), Wanted: func() ([]Job, error) { return *wanted.Load(), nil }}
	agent.Do = func(ctx context.Context, job Job) error {
		if job.Is(failing) {
			failed.Add(1)
			return errors.New("the port is taken")
		}
		if begun.Add(1); live.Add(1) > 1 {
			t.Error("a job began before its predecessor had ended")
		}
		defer live.Add(-1)
		<-ctx.Done()
		return nil
	}
	ended := make(chan error)
	go func() { ended <- agent.Run(t.Context()) }()
	await := func(what string, holds func(State) bool) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
			if state, err := place.Sync(t.Context()); err == nil && holds(state) {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("waited for %s, and got %+v, %v", what, state, err)
			}
		}
	}
	await("a job that is tried again", func(s State) bool { return failed.Load() > 1 && s.Jobs[1].Failure == "the port is taken" })

	socket, _ := os.ReadFile(place.pointer())
	steady.Attempt = "second"
	wanted.Store(&[]Job{steady})
	await("a job that begins anew", func(s State) bool { return begun.Load() == 2 && len(s.Jobs) == 1 })

	wanted.Store(&[]Job{})
	if err := <-ended; err != nil || live.Load() != 0 {
		t.Errorf("the agent ended with %v and %d jobs", err, live.Load())
	}
	if _, err := os.Stat(filepath.Dir(string(socket))); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the folder of %s is left: %v", socket, err)
	}
}
