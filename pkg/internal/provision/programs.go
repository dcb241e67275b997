package provision

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"

	"devk/pkg/driver"
	"devk/pkg/internal/hostcmd"
	"devk/pkg/internal/shell"
)

// BuiltDir holds locally built programs that static pods run in place of their images'.
const BuiltDir = "/var/lib/devk/built"

// Each program must run and be of the right minor version before any is replaced.
const installScript = `programs=$(dirname "$(type -P kubeadm)") stage=` + BuiltDir + `/new
rm -rf $stage && mkdir -p $stage && cd $stage
tar -x
for program in *; do
	case $program in
	kubeadm) version=$(./kubeadm version --output short) ;;
	kubectl) version=$(./kubectl version --client) ;;
	*) version=$("./$program" --version) ;;
	esac
	[[ $version = *"v$1."* ]] || { echo "$program is not of Kubernetes $1: $version" >&2; exit 1; }
done
for program in *; do
	case $program in
	kube-*) mv "$program" .. ;;
	*) mv "$program" "$programs/.$program" && mv "$programs/.$program" "$programs/$program" ;;
	esac
done
rmdir $stage`

// InstallPrograms replaces Kubernetes' programs on a node with those in a tar archive.
func InstallPrograms(ctx context.Context, runner driver.Runner, minorVersion string, archive func(io.Writer) error) error {
	return hostcmd.Feed(archive, func(in io.Reader) error {
		return shell.Pipe(ctx, runner, in, nil, shell.Args(installScript, minorVersion)...)
	})
}

// CheckProgram refuses a file that a node of the architecture could not run.
func CheckProgram(file io.ReaderAt, arch string) error {
	program, err := elf.NewFile(file)
	if err != nil {
		return errors.New("it is not a Linux program")
	}
	if program.Machine != map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[arch] {
		return fmt.Errorf("it is for %s, and the nodes are %s", program.Machine, arch)
	}
	return nil
}

// ImportImages unpacks an OCI archive into a node's store.
func ImportImages(ctx context.Context, runner driver.Runner, archive func(io.Writer) error) error {
	if _, err := Apply(ctx, runner, "systemctl start containerd"); err != nil {
		return err
	}
	return hostcmd.Feed(archive, func(in io.Reader) error {
		return shell.Pipe(ctx, runner, in, nil, shell.Args("ctr --namespace k8s.io images import --local --discard-unpacked-layers -")...)
	})
}
