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
	for _, addon := range p.unwantedAddons() {
		changes = append(changes, RemoveAddon{addon})
	}
	return changes
}

// unwantedAddons lists those that a setting may have turned off while the cluster had them.
func (p *planner) unwantedAddons() []string {
	if p.Goal.Saved == nil {
		return nil
	}
	suspects := []string{state.NetworkPolicyAddon}
	// The saved profile cannot tell, since a start that was cut short has saved its settings already.
	if p.Goal.TakesSettings {
		suspects = append(suspects, state.LoadBalancerAddon, state.StorageAddon)
	}
	return slices.DeleteFunc(suspects, func(addon string) bool { return slices.Contains(p.addons, addon) })
}
