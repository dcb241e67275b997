package reason

import (
	"regexp"
	"strings"
)

// ForProfile returns a copy of the failure whose advice names the profile in each command that acts on a cluster.
// Without that, someone who followed "devk start" or "devk delete" would start or delete another cluster.
func (e *Error) ForProfile(name string) *Error {
	aimed := *e
	aimed.fix = e.Fix().Edited(func(advice string) string { return withProfile(advice, name) })
	if list, is := e.Cause.(several); is { //nolint:errorlint // Only the failure's own cause is replaced.
		aimed.Cause = several{list.failures, name}
	}
	return &aimed
}

func withProfile(advice, name string) string {
	const onCluster = `start|stop|delete|status|pause|unpause|doctor|logs|ssh|kubectl|ip|cp|mount|tunnel|reset|upgrade|update-context|` +
		`(?:addons|image|node|snapshot) [a-z]+|service list|service|config export`
	// The second group has the flags that follow the command.
	command := regexp.MustCompile(`\b(devk (?:` + onCluster + `))((?: -[^\s,]*| [A-Z{]\S*)*)([\s,.。、，]|$)`)
	return command.ReplaceAllStringFunc(advice, func(found string) string {
		parts := command.FindStringSubmatch(found)
		if flags := parts[2] + " "; strings.Contains(flags, " -p ") || strings.Contains(flags, " --all") ||
			strings.Contains(flags, " --help") {
			return found
		}
		return parts[1] + " -p " + name + parts[2] + parts[3]
	})
}
