package redact

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"math/bits"
	"net/url"
	"strings"
)

const (
	// A value below shortestWord would be found all over, and so would one below shortestValue inside other words.
	shortestWord, shortestValue = 4, 6
	// A skeleton below shortestSkeleton would be found across the words of any text.
	shortestSkeleton = 8
	// A longer skeleton is found by any of its pieces, so that a value which was cut short is hidden too.
	pieceLength = 16
	// A value above this length is costly to index. It gets fewer pieces, and findEncoded finds it in base64.
	longValue = 1024
)

// knownValues finds the values that a filter has learnt.
type knownValues struct {
	exact, skeletons dictionary
}

// add makes a value known as it is, in base64 and in hexadecimal.
func (k *knownValues) add(value string) {
	if len(value) < shortestWord {
		return
	}
	k.addForm(value)
	k.addForm(base64.RawStdEncoding.EncodeToString([]byte(value)))
	if len(value) > longValue || len(value) < shortestValue {
		return
	}
	// Inside a longer text, a value's base64 depends on where it begins. Its first and last characters also
	// depend on its neighbours, so they are left off.
	for shift := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, shift), value...))
		k.addForm(encoded[(shift*8+5)/6 : (shift+len(value))*8/6])
	}
	k.addForm(hex.EncodeToString([]byte(value)))
	// A value may itself hold what looks like an escape. Escaping that once more changes its skeleton.
	k.addForm(url.QueryEscape(value))
	if quoted, err := json.Marshal(value); err == nil {
		k.addForm(string(quoted[1 : len(quoted)-1]))
	}
}

func (k *knownValues) addForm(form string) {
	letters := skeletonOf(form).letters
	if len(form) <= longestTerm || len(letters) < shortestSkeleton {
		k.exact.add(form[:min(len(form), longestTerm)])
	}
	if len(letters) < shortestSkeleton {
		return
	}
	step := pieceLength / 4
	if len(form) > longValue {
		step = pieceLength
	}
	for from := 0; from+pieceLength < len(letters); from += step {
		k.skeletons.add(letters[from : from+pieceLength])
	}
	k.skeletons.add(letters[max(0, len(letters)-pieceLength):])
}

func (k *knownValues) find(text string) (found []span) {
	if len(k.exact.terms)+len(k.skeletons.terms) == 0 {
		return nil
	}
	k.exact.find(text, func(match span) {
		if match.to-match.from >= shortestValue || standsAlone(text, match) {
			found = append(found, match)
		}
	})
	bones := skeletonOf(text)
	var merged []span
	k.skeletons.find(bones.letters, func(match span) {
		if last := len(merged) - 1; last >= 0 && match.from < merged[last].to {
			merged[last].to = max(merged[last].to, match.to)
		} else {
			merged = append(merged, match)
		}
	})
	for _, match := range merged {
		// A match inside a word that is hidden already needs no second walk to that word's ends.
		if last := len(found) - 1; last < 0 || !found[last].covers(bones.offsets[match.from], bones.offsets[match.to-1]) {
			found = append(found, bones.inText(text, match))
		}
	}
	return found
}

func (s span) covers(first, last int32) bool { return s.from <= int(first) && int(last) < s.to }

func standsAlone(text string, part span) bool {
	afterEscape := strings.HasSuffix(text[:part.from], `\n`)
	return (part.from == 0 || afterEscape || !isAlphanumeric(text[part.from-1])) &&
		(part.to == len(text) || !isAlphanumeric(text[part.to]))
}

// longestTerm is the number of lengths that a dictionary's masks can tell apart.
const longestTerm = 63

// dictionary finds any of its terms in one pass over a text, however many terms it has.
type dictionary struct {
	terms map[string]struct{}
	// lengths has, for the first bytes of the terms, a mask with a bit for each length that such a term has.
	lengths map[[shortestWord]byte]uint64
}

func (d *dictionary) add(term string) {
	if d.terms == nil {
		d.terms, d.lengths = map[string]struct{}{}, map[[shortestWord]byte]uint64{}
	}
	d.terms[term] = struct{}{}
	d.lengths[[shortestWord]byte([]byte(term[:shortestWord]))] |= 1 << len(term)
}

// find reports the matches in the order in which they begin.
func (d *dictionary) find(text string, report func(span)) {
	for from := 0; from+shortestWord <= len(text); from++ {
		start := [shortestWord]byte{text[from], text[from+1], text[from+2], text[from+3]}
		for mask := d.lengths[start]; mask != 0; mask &= mask - 1 {
			to := from + bits.TrailingZeros64(mask)
			if to > len(text) {
				break
			}
			if _, known := d.terms[text[from:to]]; known {
				report(span{from, to})
			}
		}
	}
}
