// Package redact removes secrets from text that people may pass on.
package redact

import "regexp"

// Secrets hides private keys, tokens, and passwords in URLs, flags and fields.
func Secrets(text string) string {
	const hidden = "xxxxx"
	for _, rule := range []struct{ pattern, replacement string }{
		{`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)`, hidden},
		{`(://[^/\s:@"]*:)[^\s/"]*@`, "${1}" + hidden + "@"},
		{`\beyJ[\w-]+\.[\w-]+\.[\w-]+`, hidden},
		{`\b([a-z0-9]{6})\.[a-z0-9]{16}\b`, "${1}." + hidden},
		{`(?i)(authorization:? *(?:bearer|basic) +)[\w.~+/=-]+`, "${1}" + hidden},
		{`(?i)((?:password|passwd|client-secret|token|key-data)\\?"? ?(?:=|: ?)\\?"?)[^\s"\\,]+`, "${1}" + hidden},
		{`(?i)(name: \S*(?:pass|secret|token|key|credential)\S*\n\s*value: ).*`, "${1}" + hidden},
	} {
		text = regexp.MustCompile(rule.pattern).ReplaceAllString(text, rule.replacement)
	}
	return text
}
