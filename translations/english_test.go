package translations

import (
	"bytes"
	"encoding/json"
	"flag"
	"go/constant"
	"os"
	"testing"

	"golang.org/x/tools/go/packages"
)

var update = flag.Bool("update", false, "rewrite en.json from the source") //nolint:gochecknoglobals // Test flags are parsed before any test runs.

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

	var want bytes.Buffer
	encoder := json.NewEncoder(&want)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(templates); err != nil {
		t.Fatal(err)
	}
	if *update {
		if err := os.WriteFile("en.json", want.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile("en.json"); err != nil || !bytes.Equal(got, want.Bytes()) {
		t.Errorf("en.json does not list the program's %d messages (%v). Run: make catalogue", len(templates), err)
	}
}
