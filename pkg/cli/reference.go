package cli

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"devk/pkg/internal/addons"
	"devk/pkg/internal/files"
	"devk/pkg/internal/reason"
)

// referenceCommand is how the manual and the packages get their pages from the program itself.
func (a *app) referenceCommand() *cobra.Command {
	return &cobra.Command{Use: "reference FOLDER", Hidden: true, Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		pages := map[string]string{"markdown/reasons.md": a.reasonsPage(), "markdown/addons.md": a.addonsPage()}
		commands := frontMatter("Commands") + "Every flag can also be set as `DEVK_FLAG_NAME`.\n"
		for _, command := range visibleCommands(cmd.Root()) {
			commands += markdownSection(command)
			pages["man1/"+manName(command)+".1"] = manPage(command)
		}
		pages["markdown/commands.md"] = commands
		for name, text := range pages {
			if err := files.Write(filepath.Join(args[0], name), []byte(text), 0o644); err != nil {
				return err
			}
		}
		return nil
	}}
}

func visibleCommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, member := range cmd.Commands() {
		if member.IsAvailableCommand() {
			all = append(all, visibleCommands(member)...)
		}
	}
	return all
}

// flagRows has the spelling and the help of each flag that the command itself adds.
func flagRows(cmd *cobra.Command) (rows [][2]string) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		spelling, help := "--"+flag.Name, flag.Usage
		if flag.Shorthand != "" {
			spelling = "-" + flag.Shorthand + ", " + spelling
		}
		if value := flag.DefValue; strings.Trim(value, "0s[]") != "" && value != "false" {
			help += " (default " + value + ")"
		}
		if !flag.Hidden && flag.Name != "help" {
			rows = append(rows, [2]string{spelling, help})
		}
	})
	return rows
}

func description(cmd *cobra.Command) string {
	if cmd.Long != "" {
		return cmd.Long
	}
	return cmd.Short + "."
}

func frontMatter(title string) string { return "---\ntitle: " + title + "\n---\n" }

func markdownText(text string) string {
	return strings.NewReplacer("|", `\|`, "*", `\*`, "<", "&lt;", "_", `\_`, "[", `\[`).Replace(text)
}

func markdownSection(cmd *cobra.Command) string {
	text := description(cmd)
	if !strings.Contains(text, "\n") {
		text = markdownText(text)
	}
	section := fmt.Sprintf("\n## %s\n\n    %s\n\n%s\n", cmd.CommandPath(), cmd.UseLine(), strings.ReplaceAll(text, "####", "###"))
	for i, row := range flagRows(cmd) {
		if i == 0 {
			section += "\n| Flag | Meaning |\n|---|---|\n"
		}
		section += "| `" + row[0] + "` | " + markdownText(row[1]) + " |\n"
	}
	return section
}

func (a *app) reasonsPage() string {
	page := frontMatter("Failures") + "A failure has a stable ID and an exit code. `devk explain ID` prints its entry. Code 0 marks a warning.\n"
	for _, info := range reason.All() {
		page += fmt.Sprintf("\n### %s\n\n%s Exit code %d.\n\n**Fix:** %s\n", info.ID, markdownText(a.text(info.Meaning)), info.ExitCode, markdownText(a.text(info.Fix)))
	}
	return page
}

func (a *app) addonsPage() string {
	page := frontMatter("Addons and their versions") + "| Addon | What it is | On by default | Published images |\n|---|---|---|---|\n"
	for _, addon := range addons.All() {
		page += fmt.Sprintf("| %s | %s | %s |", addon.Name, a.text(addon.Summary), map[bool]string{true: "yes", false: "no"}[addon.Default])
		for _, image := range addon.Images {
			page += " `" + image.Published + "`"
		}
		page += " |\n"
	}
	return page
}

func manName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func manPage(cmd *cobra.Command) string {
	roff := func(text string) string {
		return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "\n", "\n\\&").Replace(text) + "\n"
	}
	page := fmt.Sprintf(".TH %s 1 \"\" devk\n.SH NAME\n%s.SH SYNOPSIS\n%s.SH DESCRIPTION\n%s",
		strings.ToUpper(manName(cmd)), roff(manName(cmd)+" - "+cmd.Short), roff(cmd.UseLine()), roff(description(cmd)))
	for i, row := range flagRows(cmd) {
		if i == 0 {
			page += ".SH OPTIONS\n"
		}
		page += ".TP\n.B " + roff(row[0]) + roff(row[1])
	}
	related := []string{"devk(1)"}
	for _, member := range visibleCommands(cmd)[1:] {
		related = append(related, manName(member)+"(1)")
	}
	return page + ".SH SEE ALSO\n" + roff(strings.Join(related, ", "))
}
