package engineproxy

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// filters are those of a request: a set of values for each name.
type filters map[string]map[string]bool

// parseFilters takes both forms that clients send: sets, and lists.
func parseFilters(text string) (filters, error) {
	var sets filters
	if text == "" || json.Unmarshal([]byte(text), &sets) == nil {
		if sets == nil {
			sets = filters{}
		}
		return sets, nil
	}
	var lists map[string][]string
	if err := json.Unmarshal([]byte(text), &lists); err != nil {
		return nil, refuse(http.StatusBadRequest, "the filters cannot be read: "+err.Error())
	}
	sets = filters{}
	for name, values := range lists {
		for _, value := range values {
			sets.add(name, value)
		}
	}
	return sets, nil
}

func (c call) filters() (filters, error) { return parseFilters(c.r.URL.Query().Get("filters")) }

func (f filters) add(name, value string) {
	if f[name] == nil {
		f[name] = map[string]bool{}
	}
	f[name][value] = true
}

func (f filters) String() string {
	text, _ := json.Marshal(f)
	return string(text)
}

// pruneTest returns what tells the images that a prune with these filters means. It refuses a filter that it does not know.
func (f filters) pruneTest(all bool, now time.Time) (func(image) bool, error) {
	all = all || f["dangling"]["false"] || f["dangling"]["0"]
	var tests []func(image) bool
	for name, values := range f {
		for value := range values {
			switch name {
			case "dangling":
			case "label", "label!":
				key, wanted, hasValue := strings.Cut(value, "=")
				tests = append(tests, func(i image) bool {
					got, has := i.Labels[key]
					return (has && (!hasValue || got == wanted)) == (name == "label")
				})
			case "until":
				until, valid := parseTime(value, now)
				if !valid {
					return nil, refuse(http.StatusBadRequest, "the filter until has no time or duration: "+value)
				}
				tests = append(tests, func(i image) bool { return time.Unix(i.Created, 0).Before(until) })
			default:
				return nil, refuse(http.StatusBadRequest, "devk does not know the filter "+name)
			}
		}
	}
	return func(i image) bool {
		for _, passes := range tests {
			if !passes(i) {
				return false
			}
		}
		return all || len(i.tags()) == 0
	}, nil
}

func parseTime(text string, now time.Time) (time.Time, bool) {
	if age, err := time.ParseDuration(text); err == nil && text != "0" {
		return now.Add(-age), true
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateOnly} {
		if moment, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return moment, true
		}
	}
	whole, _, _ := strings.Cut(text, ".")
	seconds, err := strconv.ParseInt(whole, 10, 64)
	return time.Unix(seconds, 0), err == nil
}
