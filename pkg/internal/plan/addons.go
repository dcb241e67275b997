package plan

import (
	"slices"

	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
)

// isOptional reports whether an addon is there by default alone, so that a start neither needs nor awaits it.
func (p *planner) isOptional(addon string) bool {
	return state.IsDefault(addon) && !slices.Contains(p.Goal.NamedAddons, addon)
}

func (p *planner) addonFetches() (fetches []Action) {
	for _, addon := range p.addons {
		if problem := p.seen.BrokenAddons[addon]; problem != nil && p.Goal.TakesSettings && !p.Goal.withoutAddons {
			p.Warnings = append(p.Warnings, reason.Of(problem).WithFix("Run: {command}", "command", "devk addons disable "+addon))
		} else if !state.IsFolder(addon) {
			fetches = append(fetches, FetchAddon{Name: addon, Optional: p.isOptional(addon)})
		}
	}
	return fetches
}

func (p *planner) addonChanges() (changes []Action) {
	for _, addon := range p.addons {
		if p.seen.BrokenAddons[addon] == nil {
			changes = append(changes, InstallAddon{
				Name: addon, Named: slices.Contains(p.Goal.NamedAddons, addon), Optional: p.isOptional(addon),
				OnlyIfMissing: state.IsFolder(addon) && !p.Goal.TakesSettings, Destroys: p.seen.Holdings[addon],
			})
		}
	}
	if p.Goal.Saved != nil && !slices.Contains(p.addons, state.NetworkPolicyAddon) {
		changes = append(changes, RemoveAddon{state.NetworkPolicyAddon})
	}
	return changes
}
