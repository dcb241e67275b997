package apply

import (
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"devk/pkg/driver"
	"devk/pkg/internal/node/pki"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/shell"
)

//go:embed keys.sh
var keysScript string

// recoverKeys takes the authorities back from a control plane if the profile has lost them.
// With new ones, every token and every copy of the kubeconfig would stop working.
func (r *Run) recoverKeys(ctx context.Context) error {
	_, damage := pki.Load(r.Dir())
	if r.pristine && errors.Is(damage, fs.ErrNotExist) {
		return nil
	} else if !reason.KeysDamaged.Is(damage) {
		return damage
	}
	var failure error
	for _, m := range r.where(func(m *member) bool { return m.ControlPlane }) {
		if m.LeftOut {
			failure = errors.Join(failure, fmt.Errorf("%s is not running", m.Name))
			continue
		}
		keys, err := readKeys(ctx, m.runner)
		if keys != nil {
			if err = pki.Replace(r.Dir(), keys); err == nil {
				r.Env.Report.Warn(reason.Of(damage).WithFix("devk took them back from {name}.", "name", m.Name))
				return nil
			}
		}
		failure = errors.Join(failure, err)
	}
	if failure != nil {
		return reason.Of(damage).Because(failure).WithFix("No control plane could give them back. Restore the file from a backup, or start one that has them.")
	}
	// No control plane has ever had keys.
	return pki.Replace(r.Dir(), nil)
}

// readKeys returns nil for a node that says that it has none.
func readKeys(ctx context.Context, runner driver.Runner) (*pki.Bundle, error) {
	output, err := shell.Output(ctx, runner, keysScript)
	if err != nil || output == "none" {
		return nil, err
	}
	var keys pki.Bundle
	fields := []*string{&keys.CA.Cert, &keys.CA.Key, &keys.EtcdCA.Cert, &keys.EtcdCA.Key, &keys.FrontProxyCA.Cert, &keys.FrontProxyCA.Key, &keys.ServiceAccounts.Key}
	lines := strings.Fields(output)
	if len(lines) != len(fields) {
		return nil, fmt.Errorf("the node has %d of its %d certificates and keys", len(lines), len(fields))
	}
	for i, field := range fields {
		content, err := base64.StdEncoding.DecodeString(lines[i])
		if err != nil {
			return nil, fmt.Errorf("reading the node's keys: %w", err)
		}
		*field = string(content)
	}
	return &keys, nil
}
