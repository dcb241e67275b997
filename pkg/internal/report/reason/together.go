package reason

import (
	"strconv"
	"strings"
)

// Together makes one failure of several, so that none is hidden behind the first.
// It has the first one's ID, and lists each with its fix.
func Together(failures ...error) error {
	all := flatten(failures)
	if len(all) == 0 {
		return nil
	} else if len(all) == 1 {
		return all[0]
	}
	return Of(all[0]).ID.New("There are {count} problems", "count", strconv.Itoa(len(all))).
		Because(several{failures: all}).WithFix("Put each right, then run the command again.")
}

// several is the cause that Together gives.
type several struct {
	failures []error
	// profile is the cluster that the fixes are to name, if any.
	profile string
}

func (s several) Error() string {
	lines := make([]string, len(s.failures))
	for i, failure := range s.failures {
		problem := Of(failure)
		if s.profile != "" {
			problem = problem.ForProfile(s.profile)
		}
		lines[i] = failure.Error() + "\n  " + problem.Fix().String()
	}
	return strings.Join(lines, "\n")
}

func (s several) Unwrap() []error { return s.failures }

func flatten(failures []error) (all []error) {
	for _, failure := range failures {
		if joined, ok := failure.(interface{ Unwrap() []error }); ok {
			all = append(all, flatten(joined.Unwrap())...)
		} else if failure != nil {
			all = append(all, failure)
		}
	}
	return all
}
