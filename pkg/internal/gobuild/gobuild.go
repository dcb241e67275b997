// Package gobuild compiles programs from Go modules into the cache.
package gobuild

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"devk/pkg/internal/cache"
	"devk/pkg/internal/hostcmd"
	"devk/pkg/internal/msg"
	"devk/pkg/internal/reason"
)

// Module is a released Go module and the static Linux programs to build from it.
type Module struct {
	Path    string
	Version string
	// Programs maps each program's name to its package, relative to Path.
	Programs map[string]string
	Tags     []string
	// Variables are link-time values, as in import/path.Name=value.
	Variables []string
	// CGO links C libraries in, and so needs a C compiler for the target.
	CGO bool
	// Without lists plug-ins to leave out of a module whose one program is its main.go,
	// as packages relative to Path. What only they need is never downloaded.
	Without []string
	// Main is the source of a main.go to build in place of the module's own.
	Main string
	// Fork is the path of a module to take the code from, at Version.
	Fork string
}

// Build returns the module's programs by name, compiling them only once.
func Build(ctx context.Context, store *cache.Cache, module Module, arch string) (cache.Set, error) {
	release := cmp.Or(module.Fork, module.Path) + "@" + module.Version
	return store.Memo(ctx, fmt.Sprint(release, " ", arch, module.Programs, module.Tags, module.Variables)+module.Main, func() (cache.Set, error) {
		programs := cache.Set{}
		err := store.Report.Step("compile", msg.New("Compiling {module}", "module", release), func() error {
			return store.InScratch(func(dir string) error { return module.compile(ctx, store, dir, arch, programs) })
		})
		return programs, reason.KitBuild.Wrap(err, "Could not compile {module}", "module", release)
	})
}

// compile works in a module of its own, since `go install` refuses any whose
// go.mod has replace lines.
func (m Module) compile(ctx context.Context, store *cache.Cache, dir, arch string, programs cache.Set) error {
	// Left to itself, the compiler spends about a third of its time collecting garbage.
	env := []string{"GOOS=linux", "GOARCH=" + arch, "GOWORK=off", "CGO_ENABLED=0", "GOGC=400", "GOMEMLIMIT=1536MiB"}
	linker := "-s -w"
	if m.CGO {
		env = append(env, "CGO_ENABLED=1")
		linker += " -linkmode external -extldflags -static"
	}
	for _, variable := range m.Variables {
		linker += " -X " + variable
	}
	goTool := func(args ...string) error {
		_, err := hostcmd.Command{Args: append([]string{"go"}, args...), Env: env, Dir: dir}.Output(ctx, store.Log)
		return err
	}
	if err := goTool("mod", "init", "wrapper"); err != nil {
		return err
	}
	root := m.Path
	if m.Main != "" {
		root = "wrapper"
		edit := goTool("mod", "edit", "-require="+m.Path+"@"+m.Version, "-replace="+m.Path+"="+cmp.Or(m.Fork, m.Path)+"@"+m.Version)
		if err := cmp.Or(edit, os.WriteFile(filepath.Join(dir, "main.go"), []byte(m.Main), 0o600)); err != nil {
			return err
		}
	} else if len(m.Without) > 0 {
		root = "wrapper"
		if err := cmp.Or(m.copyMain(ctx, store, dir), goTool("mod", "edit", "-require="+m.Path+"@"+m.Version)); err != nil {
			return err
		}
	} else if err := goTool("get", m.Path+"@"+m.Version); err != nil {
		return err
	}
	for name, pkg := range m.Programs {
		output := filepath.Join(dir, "bin", name)
		err := goTool("build", "-mod=mod", "-trimpath", "-buildvcs=false", "-tags", strings.Join(m.Tags, ","),
			"-ldflags", linker, "-o", output, path.Join(root, pkg))
		if err != nil {
			return err
		}
		if programs[name], err = store.Adopt(output); err != nil {
			return err
		}
	}
	return nil
}

// copyMain puts the module's main.go in dir, less the imports that register the plug-ins.
func (m Module) copyMain(ctx context.Context, store *cache.Cache, dir string) error {
	listed, err := hostcmd.Command{Args: []string{"go", "mod", "download", "-json", m.Path + "@" + m.Version}, Env: []string{"GOWORK=off"}, Dir: dir}.Output(ctx, store.Log)
	if err != nil {
		return err
	}
	var module struct{ Dir string }
	if err := json.Unmarshal([]byte(listed), &module); err != nil {
		return fmt.Errorf("finding %s: %w", m.Path, err)
	}
	source, err := os.ReadFile(filepath.Join(module.Dir, "main.go"))
	if err != nil {
		return err
	}
	text := string(source)
	for _, plugin := range m.Without {
		text = strings.Replace(text, `_ "`+path.Join(m.Path, plugin)+`"`, "", 1)
	}
	return os.WriteFile(filepath.Join(dir, "main.go"), []byte(text), 0o600)
}
