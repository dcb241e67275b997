package reason

import (
	"errors"
	"fmt"
	"strconv"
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
	lines := make([]error, len(all))
	for i, failure := range all {
		lines[i] = fmt.Errorf("%w\n  %s", failure, Of(failure).Fix().String())
	}
	return Of(all[0]).ID.New("There are {count} problems", "count", strconv.Itoa(len(all))).
		Because(errors.Join(lines...)).WithFix("Put each right, then run the command again.")
}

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
