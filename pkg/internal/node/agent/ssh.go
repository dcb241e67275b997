package agent

import (
	"context"
	_ "embed"

	"devk/pkg/driver"
	"devk/pkg/internal/node/provision"
)

var (
	//go:embed devk-ssh.service
	sshUnitFile string
	//go:embed ssh.sh
	sshScript string
)

// ServeSSH returns once a node that has no SSH server of its own runs the agent's, with these keys.
func ServeSSH(ctx context.Context, runner driver.Runner, hostKey, authorizedKey []byte) error {
	_, err := provision.Apply(ctx, runner, "", provision.Change{
		Name: "ssh",
		Files: []provision.File{
			{Path: "/etc/devk/ssh/host_key", Data: string(hostKey), Secret: true},
			{Path: "/etc/devk/ssh/authorized_keys", Data: string(authorizedKey), Secret: true},
			{Path: "/etc/systemd/system/devk-ssh.service", Data: sshUnitFile},
		},
		Script: sshScript,
	})
	return err
}
