package ops

import (
	"context"
	"errors"

	"devk/pkg/internal/live"
	"devk/pkg/internal/release"
)

// LatestRelease asks the project's address for the name of its latest release. Only `devk update-check` calls it.
// A build that has no address answers "unknown", since scripts run the command before their real work.
func LatestRelease(ctx context.Context, env live.Env) (string, error) {
	latest, err := release.Latest(ctx, env.Cache("").Client, release.Address())
	if errors.Is(err, release.ErrNoAddress) {
		env.Report.Info("This build of devk knows no address of releases")
		return "unknown", nil
	}
	return latest, err
}
