package translations

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"go/constant"
	"maps"
	"os"
	"testing"

	"golang.org/x/tools/go/packages"
)

var update = flag.Bool("update", false, "rewrite en.json from the source, and drop translations of messages that have gone") //nolint:gochecknoglobals // Test flags are parsed before any test runs.

// TestEnglishCatalogue checks that en.json has exactly the constants of type msg.Template in the program.
func TestEnglishCatalogue(t *testing.T) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedTypes | packages.NeedTypesInfo | packages.NeedSyntax}, "devk/pkg/...")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("loading the source: %v", err)
	}
	templates := map[string]string{}
	for _, pkg := range loaded {
		for _, expression := range pkg.TypesInfo.Types {
			if expression.Value != nil && expression.Type.String() == "devk/pkg/internal/msg.Template" {
				templates[constant.StringVal(expression.Value)] = constant.StringVal(expression.Value)
			}
		}
	}
	delete(templates, "")

	if *update {
		write(t, "en", templates)
		for _, language := range languages() {
			catalogue := read(t, language)
			maps.DeleteFunc(catalogue, func(message, _ string) bool { return templates[message] == "" && message != provenance })
			write(t, language, catalogue)
		}
	} else if !maps.Equal(read(t, "en"), templates) {
		t.Errorf("en.json does not list the program's %d messages. Run: make catalogue", len(templates))
	}
}

func write(t *testing.T, language string, catalogue map[string]string) {
	t.Helper()
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := errors.Join(encoder.Encode(catalogue), os.WriteFile(language+".json", text.Bytes(), 0o644)); err != nil {
		t.Fatal(err)
	}
}
