package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"devk/pkg/config"
	"devk/pkg/internal/report/event"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
)

// minikubeFlag is a flag of minikube's that devk's command of the same name does not have.
type minikubeFlag struct {
	name, short string
	isBool      bool
	// same lists the values that ask for what devk does anyway.
	same []string
	// fix says what to do about any other value. Without one, the flag is ignored, since no workload could tell.
	fix msg.Template
}

// minikubeFlagTable lists those of `minikube start`.
func minikubeFlagTable() []minikubeFlag {
	const noGPU msg.Template = "devk passes no GPU on. Run Kubernetes on the host that has it, with --driver=none or ssh."
	off := []string{"false", ""}
	all := []minikubeFlag{
		{
			name: "container-runtime", short: "c", same: []string{"containerd", "auto", ""},
			fix: "Nodes run containerd. Leave the flag out, and get images in with --host-images or devk image load.",
		},
		bootstrapperFlag(),
		{name: "network-plugin", same: []string{"cni", ""}, fix: "Choose the pod network with --cni."},
		{name: "embed-certs", isBool: true, same: []string{"true"}},
		{name: "image-mirror-country", same: []string{"cn", "global", "auto", ""}, fix: "Name the mirror with --image-repository."},
		{name: "no-kubernetes", isBool: true, same: off, fix: "devk makes no machine without Kubernetes. Leave the flag out."},
		{name: "gpus", short: "g", same: off, fix: noGPU},
		{name: "kvm-gpu", isBool: true, same: off, fix: noGPU},
		{name: "kvm-hidden", isBool: true, same: off, fix: noGPU},
		{name: "kvm-numa-count", same: []string{"1"}, fix: "A machine has one NUMA node. Leave the flag out."},
		{name: "host-only-cidr", fix: "Choose the network of the nodes with --subnet."},
		{name: "rosetta", isBool: true, same: off, fix: "devk sets up no Rosetta. Use images of the nodes' architecture."},
		{name: "vm", isBool: true, same: off, fix: "Name a driver of virtual machines, as in --driver=qemu."},
		{name: "docker-env", fix: "Nodes run no Docker. They take HTTP_PROXY, HTTPS_PROXY and NO_PROXY from your environment."},
		{name: "docker-opt", fix: "Nodes run no Docker. Change containerd with --containerd-patch."},
		{name: "cert-expiration", fix: "Certificates last a year, and a start renews them. Leave the flag out."},
	}
	for _, name := range []string{"base-image", "iso-url"} {
		all = append(all,
			minikubeFlag{name: name, fix: "devk makes its own nodes. Add files to them through the folder files of DEVK_HOME."})
	}
	for _, name := range []string{"mount-uid", "mount-gid", "mount-options", "nfs-share", "nfs-shares-root"} {
		all = append(all, minikubeFlag{name: name, fix: "Share the folder with devk mount, which takes --uid and --gid."})
	}
	return slices.Concat(all,
		ignoredSwitches(`auto-update-drivers cache-images disable-coredns-log disable-driver-mounts disable-metrics
			disable-optimizations dns-proxy enable-default-cni force-systemd host-dns-resolver hyperv-use-external-switch interactive
			native-ssh no-vtx-check preload rootless skip-audit`),
		ignoredValues(`cri-socket host-only-nic-type hyperkit-vpnkit-sock hyperkit-vsock-ports
			hyperv-external-adapter hyperv-virtual-switch log_dir log_file mount-9p-version mount-ip mount-msize mount-port mount-type
			nat-nic-type preload-source qemu-firmware-path socket-vmnet-client-path socket-vmnet-path stderrthreshold user uuid`))
}

func bootstrapperFlag() minikubeFlag {
	return minikubeFlag{name: "bootstrapper", short: "b", same: []string{"kubeadm"}, fix: "devk runs kubeadm. Leave the flag out."}
}

func ignoredValues(names string) (flags []minikubeFlag) {
	for name := range strings.FieldsSeq(names) {
		flags = append(flags, minikubeFlag{name: name})
	}
	return flags
}

func ignoredSwitches(names string) (flags []minikubeFlag) {
	for name := range strings.FieldsSeq(names) {
		flags = append(flags, minikubeFlag{name: name, isBool: true})
	}
	return flags
}

// addTo adds the flag as a hidden one, unless the command has its own of that name, as a program's driver may give it.
func (f minikubeFlag) addTo(flags *pflag.FlagSet, value pflag.Value) {
	if flags.Lookup(f.name) != nil {
		return
	}
	flag := flags.VarPF(value, f.name, f.short, "")
	if flag.Hidden = true; f.isBool {
		flag.NoOptDefVal = "true"
	}
}

// judge refuses a value that devk cannot honour, and names the flag for each value that it ignores.
func (f minikubeFlag) judge(values ...string) (ignored []string, _ error) {
	for _, value := range values {
		switch {
		case slices.Contains(f.same, strings.ToLower(value)):
		case f.fix != "":
			return nil, reason.Usage.New("devk cannot honour --{flag}={value}", "flag", f.name, "value", value).WithFix(f.fix)
		default:
			ignored = append(ignored, "--"+f.name)
		}
	}
	return ignored, nil
}

func reportIgnored(report event.Reporter, options []string) {
	if len(options) > 0 {
		report.Info("Ignoring {option}", "option", strings.Join(options, ", "))
	}
}

// minikubeFlags are those that a command was given.
type minikubeFlags struct {
	given map[string]*typedValues
	mount bool
}

func (m *minikubeFlags) addTo(cmd *cobra.Command) {
	m.given = map[string]*typedValues{}
	for _, known := range minikubeFlagTable() {
		m.given[known.name] = &typedValues{}
		known.addTo(cmd.Flags(), m.given[known.name])
	}
	cmd.Flags().BoolVar(&m.mount, "mount", false, "")
	cmd.Flags().Lookup("mount").Hidden = true
}

// apply turns the flags into devk's settings, and refuses or names those that are none.
func (m *minikubeFlags) apply(values config.Values, report event.Reporter) error {
	var ignored []string
	for _, known := range minikubeFlagTable() {
		// --vm only narrows the choice of a driver, so it has nothing to do once one is named.
		if known.name == "vm" && values["driver"] != nil {
			continue
		}
		more, err := known.judge(m.given[known.name].values...)
		if err != nil {
			return err
		}
		ignored = append(ignored, more...)
	}
	if slices.Contains(m.given["image-mirror-country"].values, "cn") && values["image-repository"] == nil {
		values["image-repository"] = []string{"registry.cn-hangzhou.aliyuncs.com/google_containers"}
	}
	reportIgnored(report, ignored)
	return nil
}
