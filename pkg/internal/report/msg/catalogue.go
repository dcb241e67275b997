package msg

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"strings"
)

// Catalogue maps English templates to those of one language. The empty one is English.
type Catalogue map[Template]Template

// Load picks LANGUAGE.json from files by the locale's variables. A language
// with no readable catalogue gets English.
func Load(files fs.FS, getenv func(string) string) Catalogue {
	language := strings.ToLower(cmp.Or(getenv("LC_ALL"), getenv("LC_MESSAGES"), getenv("LANG")))
	if end := strings.IndexAny(language, "_-.@"); end >= 0 {
		language = language[:end]
	}
	if language == "en" {
		return nil
	}
	data, err := fs.ReadFile(files, language+".json")
	if err != nil {
		return nil
	}
	var catalogue Catalogue
	if json.Unmarshal(data, &catalogue) != nil {
		return nil
	}
	return catalogue
}

// Render returns the message in the catalogue's language.
func (c Catalogue) Render(m Message) string { return m.fill(cmp.Or(c[m.template], m.template)) }

// Text builds a message and renders it.
func (c Catalogue) Text(template Template, pairs ...string) string {
	return c.Render(New(template, pairs...))
}
