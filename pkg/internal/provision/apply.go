// Package provision brings a node's files and services in line with the spec.
package provision

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"strings"

	"devk/pkg/driver"
	"devk/pkg/internal/ociimage"
	"devk/pkg/internal/shell"
)

//go:embed apply.sh
var applyScript string

// File is a file on a node.
type File struct {
	Path string
	Data string
	// A Secret is for root alone to read, and a Program is for all to run.
	Secret, Program bool
}

// Change is files and a script to run after writing them. A node remembers the
// changes that it finished, so each runs again only if its content is new or
// it was cut short.
type Change struct {
	// Name is a word of letters and hyphens.
	Name  string
	Files []File
	// Script may read $updating, which is empty the first time.
	Script string
	// Inputs is whatever else the change should be made again for.
	Inputs string
	// Circumstances is a script that runs first, and is no reason to make the change again.
	Circumstances string
}

// Apply makes the changes in order with one command, runs the script always, and
// returns the names of the changes that were needed.
func Apply(ctx context.Context, runner driver.Runner, always string, changes ...Change) ([]string, error) {
	script := []string{applyScript}
	for _, change := range changes {
		body, err := change.body()
		if err != nil {
			return nil, err
		}
		id := fmt.Sprintf("%s %x", change.Name, sha256.Sum256([]byte(body+change.Inputs)))
		script = append(script, "if begin "+id+"; then", change.Circumstances, body, "finish "+id, "fi")
	}
	output, err := shell.Output(ctx, runner, strings.Join(append(script, "exec 9>&-", always), "\n"))
	var applied []string
	for line := range strings.Lines(output) {
		if name, found := strings.CutPrefix(line, "applied "); found {
			applied = append(applied, strings.TrimSpace(name))
		}
	}
	return applied, err
}

func (c Change) body() (string, error) {
	if len(c.Files) == 0 {
		return c.Script, nil
	}
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for _, file := range c.Files {
		mode := int64(0o644)
		if file.Secret {
			mode = 0o600
		} else if file.Program {
			mode = 0o755
		}
		if err := ociimage.WriteFile(archive, strings.TrimPrefix(file.Path, "/"), mode, []byte(file.Data)); err != nil {
			return "", err
		}
	}
	if err := archive.Close(); err != nil {
		return "", err
	}
	return "unpack <<<" + base64.StdEncoding.EncodeToString(data.Bytes()) + "\n" + c.Script, nil
}
