package redact

import "slices"

// LeftOut stands in for text that could not be filtered.
const LeftOut = "(left out, because the cluster's Secrets cannot be read and so cannot be hidden)"

// Quote is an error whose text is what a pod or a component of Kubernetes said. It may hold the value of any Secret,
// so it is fit to be shown only if the filter has learnt them all.
type Quote string

func (q Quote) Error() string { return string(q) }

// Quotes returns those among the causes of an error.
func Quotes(err error) (quotes []Quote) {
	switch err := err.(type) { //nolint:errorlint // This walks the tree of causes itself, to find every one.
	case Quote:
		quotes = append(quotes, err)
	case interface{ Unwrap() error }:
		quotes = Quotes(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, cause := range err.Unwrap() {
			quotes = append(quotes, Quotes(cause)...)
		}
	}
	return quotes
}

// Withhold makes the filter replace each of the quotes with LeftOut.
func (f *Filter) Withhold(quotes []Quote) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, quote := range quotes {
		if len(quote) >= shortestWord && !slices.Contains(f.withheld, string(quote)) {
			f.withheld = append(f.withheld, string(quote))
		}
	}
}
