package shellenv

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Each shell that this computer has takes the lines in as its users would, and must end up with the very values.
func TestShellsGetTheValues(t *testing.T) {
	random, letters := rand.New(rand.NewPCG(5, 6)), []rune("aü /:\"'$`\\!;#*{}~NAME")
	ran := 0
	for _, name := range []string{"bash", "dash", "zsh", "fish", "tcsh"} {
		if _, err := exec.LookPath(name); err != nil {
			continue
		}
		ran++
		shell, _ := Find(name)
		for range 20 {
			value := "x"
			for range 8 {
				value += string(letters[random.IntN(len(letters))])
			}
			script := filepath.Join(t.TempDir(), "script")
			lines := shell.Script([]Variable{{"KEPT", value}, {"GONE", ""}, {"NEVER", ""}})
			if err := os.WriteFile(script, []byte(lines), 0o600); err != nil {
				t.Fatal(err)
			}
			command := exec.CommandContext(t.Context(), name, "-c", strings.Replace(shell.Apply, "COMMAND", "cat "+script, 1)+" && env")
			command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Dir(script), "LC_ALL=C.UTF-8", "GONE=there"}
			output, err := command.CombinedOutput()
			if err != nil || !strings.Contains(string(output), "KEPT="+value+"\n") || strings.Contains(string(output), "GONE") {
				t.Fatalf("%s with %q: %v\n%s", name, value, err, output)
			}
		}
	}
	if ran == 0 {
		t.Skip("this computer has none of the shells")
	}
}

func TestDetect(t *testing.T) {
	for given, want := range map[[2]string]string{
		{"/usr/bin/fish", "linux"}: "fish", {"", "linux"}: "bash", {"/bin/nu", "darwin"}: "bash",
		{"", "windows"}: "powershell", {`C:\Git\bash.exe`, "windows"}: "bash",
	} {
		if got := Detect(given[0], given[1]); got != want {
			t.Errorf("%q: got %s", given, got)
		}
	}
}
