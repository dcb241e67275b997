// Package msg holds what devk says to people, in a form that can be translated.
package msg

import (
	"slices"
	"strings"
)

// Template is an English text with {named} placeholders, and the key of its
// translations. Write templates as constants: that is how the catalogue finds them.
type Template string

// Message is a template with its values.
type Message struct {
	template Template
	pairs    []string
	// edit, if there is one, changes the text after it has been translated and filled in.
	edit func(string) string
}

// New takes a template and then a name and a value for each placeholder.
func New(template Template, pairs ...string) Message {
	return Message{template: template, pairs: pairs}
}

// IsZero reports whether there is nothing to say.
func (m Message) IsZero() bool { return m.template == "" }

// String returns the message in English.
func (m Message) String() string { return m.fill(m.template) }

func (m Message) fill(template Template) string {
	replacements := make([]string, 0, len(m.pairs))
	for i := 0; i+1 < len(m.pairs); i += 2 {
		replacements = append(replacements, "{"+m.pairs[i]+"}", m.pairs[i+1])
	}
	text := strings.NewReplacer(replacements...).Replace(string(template))
	if m.edit != nil {
		return m.edit(text)
	}
	return text
}

// Edited returns the message with a last change to its text, in whichever language that is shown.
func (m Message) Edited(edit func(string) string) Message {
	m.edit = edit
	return m
}

// MapValues returns the message with each of its values changed.
func (m Message) MapValues(change func(string) string) Message {
	m.pairs = slices.Clone(m.pairs)
	for i := 1; i < len(m.pairs); i += 2 {
		m.pairs[i] = change(m.pairs[i])
	}
	return m
}

// Clip shortens a text to about limit bytes. It keeps the start and the end, which say what the text is about and what is wrong.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	tail := limit / 3
	return strings.ToValidUTF8(text[:limit-tail]+" … "+text[len(text)-tail:], "")
}
