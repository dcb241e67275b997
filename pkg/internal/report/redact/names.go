package redact

import (
	"slices"
	"strings"
	"unicode"
)

// Setting returns a setting's value, or Hidden if its name says that it is a credential. It is for a message that shows the
// name apart from the value, where a filter would not see that they belong together.
func Setting(name, value string) string {
	if namesCredential(name) && !isPlaceholder(value) {
		return Hidden
	}
	return value
}

// namesCredential reports whether a variable, flag or field of this name holds a credential. DB_PASSWORD, apiKey and
// --client-secret do. secretName, --token-file and topologyKey do not.
func namesCredential(name string) bool {
	lower := strings.ToLower(name)
	stems := []string{"pass", "pwd", "secret", "token", "key", "cred", "auth", "dsn"}
	if !slices.ContainsFunc(stems, func(stem string) bool { return strings.Contains(lower, stem) }) {
		return false
	}
	words := wordsOf(name)
	if describesCredential(words[len(words)-1]) {
		return false
	}
	for i, word := range words {
		switch word {
		case "pass", "creds", "credential", "credentials", "dsn":
			return true
		case "auth":
			if i == len(words)-1 {
				return true
			}
		case "pwd":
			// Alone, it is a shell's working directory.
			if name != "PWD" {
				return true
			}
		case "key":
			if i > 0 && !qualifiesPlainKey(words[i-1]) {
				return true
			}
		}
		endings := []string{"password", "passwd", "passphrase", "secret", "token", "apikey", "accesskey", "secretkey", "privatekey"}
		if slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(word, ending) }) {
			return true
		}
	}
	return false
}

// describesCredential reports whether a name that ends in this word says something about a credential, and is not one.
func describesCredential(word string) bool {
	return slices.Contains([]string{
		"name", "names", "namespace", "ref", "file", "path", "dir", "url", "uri", "endpoint", "id", "uid", "type", "kind", "mode",
		"ttl", "seconds", "timeout", "expiration", "length", "size", "count", "policy", "stdin", "print", "enabled", "controller",
		"go", "crt", "json", "yaml", "conf", "service", "strategy",
	}, word)
}

// qualifiesPlainKey reports whether this word before "key" makes it a key of a map, or a public one.
func qualifiesPlainKey(word string) bool {
	return slices.Contains([]string{
		"topology", "label", "annotation", "taint", "map", "object", "cache", "sort", "primary", "foreign", "partition", "routing",
		"public", "host", "pod", "node", "queue", "resource", "merge",
	}, word)
}

// wordsOf splits a name at all that is not a letter and at each change to upper case, and returns the words in lower case.
func wordsOf(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, letter := range name {
		if unicode.IsUpper(letter) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(letter))
		previous = letter
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

// isPlaceholder reports whether a value in a credential's place is something else: a switch, a variable or a file's path.
func isPlaceholder(value string) bool {
	if slices.Contains([]string{"", "true", "false", "null", "nil", "<nil>", "none", "{}", "[]", Hidden}, strings.ToLower(value)) {
		return true
	}
	starts := []string{"$(", "${", "{{", "/etc/", "/var/", "/run/", "/usr/", "/home/", "/root/", "/tmp/", "/opt/"}
	isVariable := value[0] == '$' && isAll(value[1:], func(b byte) bool { return b >= 'A' && b <= 'Z' || b == '_' })
	return isVariable || slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(value, start) })
}
