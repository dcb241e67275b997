package redact

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"
)

// LearnSecret makes the filter hide the value under one key of a Secret, and the parts of it that a program may print
// alone: its lines, its fields, and what it holds in base64 or gzip.
func (f *Filter) LearnSecret(key, value string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	trimmed := strings.TrimSpace(value)
	switch {
	case isPlainFact(key, trimmed):
	case len(trimmed) >= shortestValue:
		f.learnWithParts(value, maxEncodings)
	case !isPlaceholder(trimmed) && (namesCredential(key) || strings.EqualFold(key, "pin")):
		f.known.add(trimmed)
	}
}

// LearnSetting takes a value that is not kept as a secret, such as a ConfigMap's entry or a container's variable. The
// filter learns the whole value if its name is that of a credential, and otherwise the credentials of a usual form in it.
func (f *Filter) LearnSetting(name, value string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if trimmed := strings.TrimSpace(value); namesCredential(name) && len(trimmed) >= shortestValue && !isPlaceholder(trimmed) {
		f.learnWithParts(value, maxEncodings)
	} else {
		f.learnUsualForms(value, maxEncodings)
	}
}

// LearnCommand learns the credentials among a program's arguments.
func (f *Filter) LearnCommand(args []string) {
	for i, arg := range args {
		if followsCredentialFlag(args, i) {
			f.LearnSetting(args[i-1], arg)
		} else if flag, value, assigned := strings.Cut(arg, "="); assigned && isAll(flag, isOfName) {
			f.LearnSetting(flag, value)
		}
	}
	f.LearnSetting("", strings.Join(args, " "))
}

func followsCredentialFlag(args []string, i int) bool {
	return i > 0 && strings.HasPrefix(args[i-1], "-") && isAll(args[i-1], isOfName) && namesCredential(args[i-1]) &&
		!strings.HasPrefix(args[i], "--")
}

func (f *Filter) learnWithParts(value string, encodings int) {
	f.known.add(value)
	f.known.add(strings.TrimSpace(value))
	if content, packed := unpack(value); packed && encodings > 0 && len(strings.TrimSpace(content)) >= shortestValue {
		f.learnWithParts(content, encodings-1)
	}
	f.learnUsualForms(value, 0)
	var document any
	if json.Unmarshal([]byte(value), &document) == nil {
		rewriteStrings("", document, func(name, field string) string {
			if encodings > 0 && (isDistinctive(field) || namesCredential(name) && len(field) >= shortestValue) {
				f.learnWithParts(field, encodings-1)
			}
			return field
		})
	}
	if len(value) > longValue && !strings.Contains(value, " ") && strings.Count(value, "\n") < len(value)/longestTerm/2 {
		// The pieces of one long encoded value cover all that can be taken from it.
		return
	}
	for line := range strings.Lines(value) {
		f.learnLine(strings.TrimSpace(line))
	}
}

func (f *Filter) learnLine(line string) {
	// A line that only opens a section of a file, or a PEM block, is in many other texts too.
	opensSection := strings.HasPrefix(line, "-----") || strings.HasSuffix(line, ":") && !isDistinctive(line)
	if len(line) < shortestValue || opensSection {
		return
	}
	f.known.add(line)
	if at := strings.IndexAny(line, "=:"); at >= 0 && !strings.HasPrefix(line[at:], "://") {
		if value := strings.Trim(line[at+1:], " \t\"',;"); isDistinctive(value) {
			f.known.add(value)
		}
	}
	for word := range runsOf(line, shortestSkeleton, isBase64) {
		if looksRandom(line[word.from:word.to]) {
			f.known.add(line[word.from:word.to])
		}
	}
}

// learnUsualForms passes over a plain word, as in "secret: frontend". It may well be a name, which must stay readable
// elsewhere, and it is hidden where it stands in any case.
func (f *Filter) learnUsualForms(text string, encodings int) {
	if content, packed := unpack(text); packed && encodings > 0 {
		f.learnUsualForms(content, encodings-1)
		return
	}
	for _, found := range f.patterns().find(text) {
		value := text[found.from:found.to]
		if isWord := !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLower(r) }); !isWord || isDistinctive(value) {
			if len(value) >= shortestValue {
				f.known.add(value)
			}
		}
	}
}

// isPlainFact reports whether a Secret's entry is a number or a single word that says where to connect, such as the
// user "postgres". Hiding those would leave the logs unreadable.
func isPlainFact(key, value string) bool {
	words := wordsOf(key)
	facts := []string{"user", "username", "host", "port", "database", "dbname", "db", "namespace", "type"}
	return len(words) > 0 && slices.Contains(facts, words[len(words)-1]) && !namesCredential(key) &&
		isAll(value, func(b byte) bool { return b >= 'a' && b <= 'z' || b >= '0' && b <= '9' }) && !isDistinctive(value)
}

// isDistinctive reports whether a part of a secret is unlikely to be in a text by chance.
func isDistinctive(part string) bool {
	const long = 14
	return len(part) >= long || len(part) >= shortestSkeleton && looksRandom(part)
}

func looksRandom(word string) bool {
	return strings.ContainsFunc(word, unicode.IsDigit) && strings.ContainsFunc(word, unicode.IsLetter)
}
