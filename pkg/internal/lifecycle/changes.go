package lifecycle

import (
	"context"
	"slices"

	"devk/pkg/internal/profile"
	"devk/pkg/internal/ready"
	"devk/pkg/internal/reason"
)

// noteChanges finds the settings that differ from the saved ones, and remembers those that the cluster last worked with.
func (s *start) noteChanges(saved *profile.Profile) {
	p := s.Profile
	if !s.request.KeepSettings {
		p.Proxy = s.Env.Proxy.Redacted()
	}
	if saved == nil {
		return
	}
	s.changes = p.ChangesFrom(saved)
	if before := saved.Tuning(); saved.Bootstrapped && saved.Working == nil && !before.Equal(p.Tuning()) {
		p.Working = &before
	}
}

func (s *start) announceChanges() {
	for _, change := range s.changes {
		pairs := []string{"setting", change.Setting, "old", change.From, "new", change.To}
		switch {
		case change.From == "":
			s.Env.Report.Info("{setting}: not set -> {new}", pairs...)
		case change.To == "":
			s.Env.Report.Info("{setting}: {old} -> not set", pairs...)
		default:
			s.Env.Report.Info("{setting}: {old} -> {new}", pairs...)
		}
	}
}

// trustTuning forgets the tuning to go back to, once the cluster has been seen to be usable.
func (s *start) trustTuning() error {
	skipped := slices.ContainsFunc(ready.Usable(), func(condition ready.Condition) bool { return !slices.Contains(s.request.Wait, condition) })
	if skipped || s.Profile.Working == nil {
		return nil
	}
	s.Profile.Working = nil
	return s.save()
}

// revertAfter puts the last tuning that worked back if the failure may be the new one's doing.
func (s *start) revertAfter(ctx context.Context, failure error) error {
	suspects := []reason.ID{reason.ComponentCrashed, reason.WaitTimeout, reason.Bootstrap, reason.Provision, reason.DriverFailed}
	if failure == nil || ctx.Err() != nil || s.Profile.Working == nil || s.request.DryRun || s.request.DownloadOnly || !slices.Contains(suspects, reason.Of(failure).ID) {
		return failure
	}
	s.Env.Report.Info("The cluster does not work with the new settings. Putting the last ones that worked back")
	_, err := s.Env.start(ctx, s.Profile.Name, StartRequest{
		Wait: ready.Usable(), KeepSettings: true, KeepContext: true, LeaveStopped: true, Force: s.request.Force, revert: true, withoutAddons: true,
	})
	if err != nil {
		s.Env.Report.Warn(reason.Of(err))
		return failure
	}
	return reason.Of(failure).WithFix("The cluster runs again with the settings that it had. Correct the new ones, and start again.")
}
