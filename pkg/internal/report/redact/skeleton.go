package redact

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// A skeleton is a text's letters and digits alone, in lower case. JSON, YAML, URLs, XML and shells each escape
// punctuation in their own way, and a long value may be wrapped or indented, but none of that changes its skeleton.
type skeleton struct {
	letters string
	// offsets has, for each byte of letters, where the character or the escape that gave it begins in the text.
	offsets []int32
}

func skeletonOf(text string) skeleton {
	letters, offsets := make([]byte, 0, len(text)), make([]int32, 0, len(text))
	for at := 0; at < len(text); {
		if at == 0 || text[at-1] == '\n' {
			if at += logPrefixLength(text[at:]); at == len(text) {
				break
			}
		}
		decoded, width := unescape(text[at:])
		for _, b := range []byte(decoded) {
			if b >= 'A' && b <= 'Z' {
				b += 'a' - 'A'
			}
			if isAlphanumeric(b) || b >= utf8.RuneSelf {
				letters, offsets = append(letters, b), append(offsets, int32(at))
			}
		}
		at += width
	}
	return skeleton{string(letters), offsets}
}

// inText returns the part of the text that gave a part of its skeleton, widened to whole words.
func (s skeleton) inText(text string, part span) span {
	from, last := int(s.offsets[part.from]), int(s.offsets[part.to-1])
	_, width := unescape(text[last:])
	to := last + width
	for from > 0 && (isAlphanumeric(text[from-1]) || !utf8.RuneStart(text[from])) {
		from--
	}
	for to < len(text) && (isAlphanumeric(text[to]) || !utf8.RuneStart(text[to])) {
		to++
	}
	return span{from, to}
}

// logPrefixLength measures the time and the stream that a container runtime writes before each line of a pod's log.
func logPrefixLength(line string) int {
	const shortestTime, longestTime, stream = len("2006-01-02T15:04:05Z"), 40, len(" stdout F ")
	end := strings.IndexByte(line[:min(len(line), longestTime)], ' ')
	if end < shortestTime || line[10] != 'T' || len(line) < end+stream || !strings.HasPrefix(line[end:], " std") {
		return 0
	}
	return end + stream
}

// unescape reads one byte or one escape from the start of a text, and returns what it stands for and its width.
func unescape(text string) (decoded string, width int) {
	switch text[0] {
	case '\\':
		// Each level of quoting doubles the backslashes.
		rest := strings.TrimLeft(text, `\`)
		decoded, width = afterBackslash(rest)
		return decoded, len(text) - len(rest) + width
	case '%':
		if b, ok := number(text[1:], 2, 16); ok {
			return string([]byte{byte(b)}), 3
		}
	case '&':
		const longestEntity = len("&#x1F600;")
		if name, _, closed := strings.Cut(text[1:min(len(text), longestEntity)], ";"); closed && isEntity(name) {
			return "", len(name) + 2
		}
	}
	return text[:1], 1
}

func afterBackslash(text string) (decoded string, width int) {
	if b, ok := number(text, 3, 8); ok {
		return string([]byte{byte(b)}), 3
	}
	if text == "" {
		return "", 0
	}
	switch text[0] {
	case 'a', 'b', 'f', 'n', 'r', 't', 'v':
		return "", 1
	case 'x':
		if b, ok := number(text[1:], 2, 16); ok {
			return string([]byte{byte(b)}), 3
		}
	case 'u':
		return unicodeEscape(text)
	}
	return "", 0
}

// unicodeEscape reads uXXXX, together with the second escape of a surrogate pair.
func unicodeEscape(text string) (decoded string, width int) {
	const length = len("uXXXX")
	first, ok := number(text[1:], 4, 16)
	if !ok {
		return "", 0
	}
	if rest, escaped := strings.CutPrefix(strings.TrimLeft(text[length:], `\`), "u"); escaped && utf16.IsSurrogate(first) {
		second, _ := number(rest, 4, 16)
		if pair := utf16.DecodeRune(first, second); pair != unicode.ReplacementChar {
			return string(pair), len(text) - len(rest) + 4
		}
	}
	return string(first), length
}

// number reads exactly so many digits from the start of a text.
func number(text string, digits, base int) (rune, bool) {
	if len(text) < digits {
		return 0, false
	}
	value, err := strconv.ParseUint(text[:digits], base, 16)
	return rune(value), err == nil
}

func isEntity(name string) bool {
	return strings.HasPrefix(name, "#") || name == "amp" || name == "lt" || name == "gt" || name == "quot" || name == "apos"
}

func isAlphanumeric(b byte) bool {
	return b >= 'a' && b <= 'z' || b >= 'A' && b <= 'Z' || b >= '0' && b <= '9'
}
