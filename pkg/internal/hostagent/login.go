package hostagent

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"devk/pkg/internal/sys/files"
)

// LoginItem has the system run a program once, whenever the user logs in. It is a file in the user's home, and takes no root.
type LoginItem struct {
	// System is a value of GOOS. Home is the user's own folder, and Config is that of os.UserConfigDir.
	System, Home, Config string
	Name                 string
	Args                 []string
	// Env has variables as NAME=VALUE.
	Env []string
}

// Path is the item's file.
func (l LoginItem) Path() string {
	switch l.System {
	case "darwin":
		return filepath.Join(l.Home, "Library", "LaunchAgents", l.Name+".plist")
	case "windows":
		return filepath.Join(l.Config, "Microsoft", "Windows", "Start Menu", "Programs", "Startup", l.Name+".cmd")
	default:
		return filepath.Join(l.Config, "systemd", "user", l.Name+".service")
	}
}

// link is what `systemctl --user enable` would make. That command needs a session of systemd, which the next login brings.
func (l LoginItem) link() string {
	return filepath.Join(filepath.Dir(l.Path()), "default.target.wants", filepath.Base(l.Path()))
}

// Install adds the item, or replaces it.
func (l LoginItem) Install() error {
	if err := files.Write(l.Path(), []byte(l.content()), 0o600); err != nil || l.System == "darwin" || l.System == "windows" {
		return err
	}
	err := os.MkdirAll(filepath.Dir(l.link()), 0o755)
	if err == nil {
		err = os.Symlink(l.Path(), l.link())
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("enabling %s: %w", l.Path(), err)
	}
	return nil
}

// Remove takes the item away, if it is there.
func (l LoginItem) Remove() error {
	for _, path := range []string{l.link(), l.Path()} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("removing what runs at login: %w", err)
		}
	}
	return nil
}

func each(words []string, spell func(string) string) (text string) {
	for _, word := range words {
		text += spell(word)
	}
	return text
}

// content keeps what the program leaves running alive after the program has ended.
func (l LoginItem) content() string {
	switch l.System {
	case "darwin":
		tag := func(name, text string) string {
			var escaped strings.Builder
			_ = xml.EscapeText(&escaped, []byte(text))
			return "<" + name + ">" + escaped.String() + "</" + name + ">\n"
		}
		return xml.Header + "<plist version=\"1.0\"><dict>\n" + tag("key", "Label") + tag("string", l.Name) +
			"<key>ProgramArguments</key><array>\n" + each(l.Args, func(arg string) string { return tag("string", arg) }) + "</array>\n" +
			"<key>EnvironmentVariables</key><dict>\n" + each(l.Env, func(variable string) string {
			name, value, _ := strings.Cut(variable, "=")
			return tag("key", name) + tag("string", value)
		}) + "</dict>\n<key>RunAtLoad</key><true/>\n<key>AbandonProcessGroup</key><true/>\n</dict></plist>\n"
	case "windows":
		quote := func(word string) string { return ` "` + strings.ReplaceAll(word, "%", "%%") + `"` }
		return "@echo off\r\nchcp 65001 >nul\r\n" + each(l.Env, func(variable string) string { return "set" + quote(variable) + "\r\n" }) +
			`start "devk" /min` + each(l.Args, quote) + "\r\n"
	default:
		quote := func(word string) string {
			return ` "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "\n", `\n`).Replace(word) + `"`
		}
		return "[Unit]\nDescription=Bring devk's clusters back\n\n[Service]\nRemainAfterExit=yes\nKillMode=process\n" +
			"Environment=" + each(l.Env, quote) + "\nExecStart=" + each(l.Args, quote) + "\n\n[Install]\nWantedBy=default.target\n"
	}
}
