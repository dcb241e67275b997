// Package translations holds devk's message catalogues. It is not an API.
package translations

import "embed"

// Files has one LANGUAGE.json for each language, keyed by the English text.
//
//go:embed *.json
var Files embed.FS
