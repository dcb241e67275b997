//go:build integration && slow

package integration

import "testing"

func TestCrashEverywhere(t *testing.T) {
	var crashes []crash
	// The counts reach past each command's last boundary.
	for _, c := range []struct {
		command    string
		boundaries int
	}{{"start", 38}, {"stop", 4}, {"delete", 8}} {
		for boundary := 1; boundary <= c.boundaries; boundary++ {
			crashes = append(crashes, crash{command: c.command, boundary: boundary, next: []string{"delete", "start"}[boundary%2]})
		}
	}
	if hits := survive(t, append(crashes, randomCrashes(2, 18)...)); hits < 50 {
		t.Errorf("only %d kills hit a running command", hits)
	}
}
