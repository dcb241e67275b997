package redact

import (
	"regexp"
	"slices"
	"strings"
)

// patterns finds credentials by their form, with no knowledge of their values.
type patterns struct {
	shapes []shape
	// assignment and argument match what stands between a name and its value.
	assignment, argument *regexp.Regexp
}

// shape is a credential that can be told from the text around it. The pattern's first group is the secret.
type shape struct {
	// A text with none of the hints is not searched, since a search costs far more than a look for them.
	hints   []string
	pattern *regexp.Regexp
	// manyLines is true of a credential that goes on over several lines.
	manyLines bool
}

func compilePatterns() *patterns {
	line := func(pattern string, hints ...string) shape { return shape{hints, regexp.MustCompile(pattern), false} }
	lines := func(pattern string, hints ...string) shape { return shape{hints, regexp.MustCompile(pattern), true} }
	const quote = `(?:\\*["'])?`
	return &patterns{
		shapes: []shape{
			lines(`(?s)(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|$))`, "PRIVATE KEY"),
			// This is gzip's output as it is. A pattern sees each byte that is not UTF-8 as U+FFFD.
			lines(`(\x1f\x{FFFD}\x08.*(?:\n.*\x{FFFD}.*)*)`, gzipMagic, "\x1f\uFFFD\x08"),
			line(`://[^/\s:@"]*:([^\s/"]+)@`, "@"),
			line(`\b(eyJ[\w-]+\.[\w-]+\.[\w-]+)`, "eyJ"),
			line(`(?i)authorization[\\"':= \[]*(?:bearer|basic|token) +([\w.~+/=-]+)`, "uthorization", "UTHORIZATION"),
			line(`\bBearer +([\w.~+/=-]{16,})`, "Bearer"),
			line(`\bcurl\b.* (?:-u ?|--user[ =])["']?[^\s:]+:([^\s"']+)`, "curl"),
			line(`\b(?:mysql|mariadb)\w* (?:.* )?-p["']?([^\s"']+)`, "mysql", "mariadb"),
			line(`\bredis-cli (?:.* )?-a ["']?([^\s"']+)`, "redis-cli"),
			line(`\b((?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|[sr]k_live_|npm_|AIza)[\w-]{20,}|A[KS]IA[A-Z0-9]{16})`,
				"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox", "k_live_", "npm_", "AIza", "AKIA", "ASIA"),
		},
		// The first form is that of a container's variables, which have a field for the name and another for the value.
		assignment: regexp.MustCompile(`^(?:` + quote + `[,\s]+` + quote + `[vV]alue` + quote + `: *|` +
			quote + ` ?(?:=>|:=|=|: *[|>][+-]?\n|:)[ \t]*|>)`),
		argument: regexp.MustCompile(`^(?:\\*["'],\s*|` + quote + `\n *- +|` + quote + `[ \t]+)`),
	}
}

func (p *patterns) find(text string) (found []span) {
	for _, shape := range p.shapes {
		found = append(found, shape.find(text)...)
	}
	covered := 0
	for name := range runsOf(text, len("pwd"), isOfName) {
		if secret, isToken := bootstrapTokenSecret(text, name); isToken {
			found = append(found, secret)
		} else if name.to > covered && namesCredential(text[name.from:name.to]) {
			if value := p.valueAfter(text, name); !isPlaceholder(text[value.from:value.to]) {
				found, covered = append(found, value), value.to
			}
		}
	}
	return found
}

func (s shape) find(text string) (found []span) {
	hinted := func(part string) bool {
		return slices.ContainsFunc(s.hints, func(hint string) bool { return strings.Contains(part, hint) })
	}
	search := func(part string, offset int) {
		for _, match := range s.pattern.FindAllStringSubmatchIndex(part, -1) {
			found = append(found, span{offset + match[2], offset + match[3]})
		}
	}
	if !hinted(text) {
		return nil
	}
	if s.manyLines {
		search(text, 0)
		return found
	}
	offset := 0
	for line := range strings.Lines(text) {
		if hinted(line) {
			search(line, offset)
		}
		offset += len(line)
	}
	return found
}

// bootstrapTokenSecret finds the second half of a token with which kubeadm joins a node, such as abcdef.0123456789abcdef.
func bootstrapTokenSecret(text string, word span) (secret span, isToken bool) {
	lowerCase := func(b byte) bool { return b >= 'a' && b <= 'z' || b >= '0' && b <= '9' }
	id, rest, _ := strings.Cut(strings.TrimSuffix(text[word.from:word.to], "."), ".")
	isToken = len(id) == 6 && len(rest) == 16 && isAll(id, lowerCase) && isAll(rest, lowerCase)
	return span{word.from + len(id) + 1, word.from + len(id) + 1 + len(rest)}, isToken
}

// valueAfter finds what is assigned to a name, or the argument after a flag. The span is empty if there is neither.
func (p *patterns) valueAfter(text string, name span) span {
	const longestSeparator = 200
	following := text[name.to:min(len(text), name.to+longestSeparator)]
	separator := p.assignment.FindString(following)
	isArgument := separator == "" && text[name.from] == '-'
	if isArgument {
		separator = p.argument.FindString(following)
	}
	from := name.to + len(separator)
	line := text[from:]
	if end := strings.IndexAny(line, "\r\n"); end >= 0 {
		line = line[:end]
	}
	quote := line[:min(len(line), len(line)-len(strings.TrimLeft(line, `\`))+1)]
	switch {
	case separator == "", isArgument && strings.HasPrefix(strings.TrimLeft(line, `\"'`), "-"):
		return span{}
	case separator == ">":
		return span{from, from + max(0, strings.Index(line, "</"))}
	case strings.HasSuffix(quote, `"`), strings.HasSuffix(quote, "'"):
		return span{from + len(quote), from + len(quote) + quotedLength(line[len(quote):], quote)}
	case strings.Contains(separator, "\n"), !isArgument && beginsLine(text, name.from) && strings.HasSuffix(separator, " "):
		// In YAML and in INI files, a value may have spaces and needs no quotes.
		return span{from, from + len(line)}
	}
	if end := strings.IndexAny(line, " \t\""); end >= 0 {
		line = line[:end]
	}
	if isPlaceholder(line) {
		return span{}
	}
	return span{from, from + len(strings.TrimRight(line, `\,;')}]`))}
}

// quotedLength finds the quote that ends a value. A quote inside the value has more backslashes before it.
func quotedLength(value, quote string) int {
	for at := 0; ; at += len(quote) {
		next := strings.Index(value[at:], quote)
		if next < 0 {
			return len(value)
		}
		if at += next; at == 0 || value[at-1] != '\\' {
			return at
		}
	}
}

func beginsLine(text string, at int) bool {
	before := strings.TrimRight(text[:at], " \t")
	return before == "" || strings.HasSuffix(before, "\n")
}

func isOfName(b byte) bool { return isAlphanumeric(b) || b == '_' || b == '-' || b == '.' }
