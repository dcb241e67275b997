package cli

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
)

// textOf spells out a string expression. What is known only at run time becomes 1, which any flag takes.
func textOf(expression ast.Expr) string {
	switch expression := expression.(type) {
	case *ast.BasicLit:
		text, _ := strconv.Unquote(expression.Value)
		return regexp.MustCompile(`\{\w+\}|%[dsv]`).ReplaceAllString(text, "1")
	case *ast.BinaryExpr:
		return textOf(expression.X) + textOf(expression.Y)
	}
	return "1"
}

// textsInCode returns each string of the product's code that mentions devk, by its place. That has every fix, wherever it is kept.
func textsInCode(t *testing.T) map[string]string {
	t.Helper()
	texts, places := map[string]string{}, token.NewFileSet()
	if err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(places, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		ast.Inspect(file, func(node ast.Node) bool {
			if call, isCall := node.(*ast.CallExpr); isCall && len(call.Args) == 3 && textOf(call.Args[1]) == "command" {
				texts[places.Position(call.Rparen).String()] = "Run: " + textOf(call.Args[2])
			}
			expression, _ := node.(ast.Expr)
			text := textOf(expression)
			if strings.Contains(text, "devk ") {
				texts[places.Position(node.Pos()).String()] = text
			}
			return !strings.Contains(text, "devk ")
		})
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return texts
}

// checkCommands parses each command that a text quotes, and returns how many there are. One that follows a colon is meant
// to be pasted, and must be whole. One inside a sentence may lack its arguments, and ends at the first word that is no flag.
func checkCommands(text string) (count int, err error) {
	var known []string
	for _, cmd := range Command().Commands() {
		known = append(known, cmd.Name())
	}
	for _, match := range regexp.MustCompile(`(: |[Rr]un |^| )devk ([a-z])`).FindAllStringSubmatchIndex(text, -1) {
		before := text[match[2]:match[3]]
		words := strings.Fields(regexp.MustCompile(`[,.;](\s|$)| && | \| |\n|`+"`").Split(text[match[4]:], 2)[0])
		// Elsewhere, a word that is no command is prose, as in "devk runs kubeadm" or "Run devk from there".
		introduced := regexp.MustCompile(`([Rr]un:?|with:) $`).MatchString(text[:match[3]]) &&
			!slices.Contains([]string{"from", "on", "in", "as", "with", "again"}, words[0])
		if !introduced && !slices.Contains(known, words[0]) {
			continue
		}
		count++
		if err := parseCommand(words, before == ": "); err != nil {
			return count, fmt.Errorf("devk %s: %w", strings.Join(words, " "), err)
		}
	}
	return count, nil
}

func parseCommand(words []string, isWhole bool) error {
	cmd, path := Command(), 0
	for ; path < len(words); path++ {
		next := slices.IndexFunc(cmd.Commands(), func(member *cobra.Command) bool { return member.Name() == words[path] })
		if next < 0 {
			break
		}
		cmd = cmd.Commands()[next]
	}
	if path == 0 {
		return fmt.Errorf("there is no command %s", words[0])
	}
	args := words[path:]
	for i := 0; !isWhole && i < len(args); i++ {
		if !strings.HasPrefix(args[i], "-") && (i == 0 || !strings.HasPrefix(args[i-1], "-")) {
			args = args[:i]
		}
	}
	cmd.InitDefaultHelpFlag()
	cmd.DisableFlagParsing = false
	if err := cmd.ParseFlags(args); err != nil || !isWhole || cmd.Flags().Changed("help") {
		return err
	}
	return cmd.ValidateArgs(cmd.Flags().Args())
}

func TestEveryCommandInAdviceParses(t *testing.T) {
	total := 0
	for place, text := range textsInCode(t) {
		aimed := reason.Usage.New("failed").WithFix(msg.Template(text)).ForProfile("shop").Fix().String()
		for _, advice := range slices.Compact([]string{text, aimed}) {
			count, err := checkCommands(advice)
			if total += count; err != nil {
				t.Errorf("%s: %v", place, err)
			}
		}
	}
	if total < 80 {
		t.Errorf("only %d commands were found", total)
	}
}

func TestAdviceThatCannotWorkIsNoticed(t *testing.T) {
	for _, advice := range []string{
		"Run devk launch again.", "Run: devk start --no-such-flag", "Run: devk node frobnicate",
		"Share it with: devk mount", "Use devk logs --file",
	} {
		if _, err := checkCommands(advice); err == nil {
			t.Errorf("%q passes", advice)
		}
	}
}
