package translations

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// provenance is the key that says who made a catalogue. No message has it.
const provenance = "@provenance"

func languages() []string { return []string{"de", "es", "fr", "ja", "zh"} }

func read(t *testing.T, language string) (catalogue map[string]string) {
	t.Helper()
	data, err := Files.ReadFile(language + ".json")
	if err == nil {
		err = json.Unmarshal(data, &catalogue)
	}
	if err != nil {
		t.Fatalf("%s: %v", language, err)
	}
	return catalogue
}

// fixedParts are a message's placeholders and flags, which no language may change.
func fixedParts(pattern *regexp.Regexp, text string) []string {
	return slices.Compact(slices.Sorted(slices.Values(pattern.FindAllString(text, -1))))
}

// A message with no translation shows in English.
func TestTranslationsFitTheirMessages(t *testing.T) {
	pattern := regexp.MustCompile(`\{\w+\}|--[a-z][a-z-]*`)
	for _, language := range languages() {
		catalogue := read(t, language)
		if !strings.HasPrefix(catalogue[provenance], "Machine-translated") {
			t.Errorf("%s is not marked as machine-translated", language)
		}
		for message, translated := range catalogue {
			if message != provenance && !slices.Equal(fixedParts(pattern, translated), fixedParts(pattern, message)) {
				t.Errorf("%s: %q has other placeholders or flags than %q", language, translated, message)
			}
		}
	}
}
