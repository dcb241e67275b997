// Package redact is the one filter for all that devk reports: its messages, its log, and the logs that it exports.
//
// A Filter always hides credentials in their usual forms, such as a private key or the argument after --password.
// It also hides the values that it has learnt, such as those of a cluster's Secrets, however they are escaped or encoded.
package redact

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// Hidden stands in for each secret.
const Hidden = "xxxxx"

// Filter removes secrets from text. The zero value is ready, and several goroutines may use it at once.
type Filter struct {
	// Most commands report nothing, so the patterns are compiled at their first use.
	compile  sync.Once
	compiled *patterns

	mu    sync.RWMutex
	known knownValues
	// withheld has the quotations that are replaced whole.
	withheld []string
}

// span is the part of a text from one byte offset up to another.
type span struct{ from, to int }

// Text returns the text without its secrets.
func (f *Filter) Text(text string) string {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for _, quotation := range f.withheld {
		text = strings.ReplaceAll(text, quotation, LeftOut)
	}
	return hide(text, f.find(text, maxEncodings))
}

// find looks at the unchanged text with every rule, so that what one rule hides cannot blind another.
// It undoes at most the given number of nested encodings.
func (f *Filter) find(text string, encodings int) []span {
	found := slices.Concat(f.patterns().find(text), f.known.find(text))
	if encodings == 0 {
		return found
	}
	return append(found, findEncoded(text, func(decoded string) bool { return len(f.find(decoded, encodings-1)) > 0 })...)
}

func (f *Filter) patterns() *patterns {
	f.compile.Do(func() { f.compiled = compilePatterns() })
	return f.compiled
}

// hide replaces each group of spans that overlap or touch with one mark.
func hide(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	done := 0
	for i, next := range spans {
		if i == 0 || next.from > done {
			out.WriteString(text[done:next.from])
			out.WriteString(Hidden)
		}
		done = max(done, next.to)
	}
	out.WriteString(text[done:])
	return out.String()
}
