package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// minikubeGlobalFlags are those that minikube takes on every command.
func minikubeGlobalFlags() []minikubeFlag {
	return slices.Concat(
		[]minikubeFlag{bootstrapperFlag()},
		ignoredSwitches("add_dir_header one_output rootless skip-audit skip_headers skip_log_headers"),
		ignoredValues("log_backtrace_at log_dir log_file log_file_max_size stderrthreshold user"))
}

// minikubeCommandFlags lists, by command, minikube's flags that devk does not have. Those of start are in minikubeFlagTable.
func minikubeCommandFlags() map[string][]minikubeFlag {
	off, on := []string{"false", ""}, []string{"true"}
	return map[string][]minikubeFlag{
		"addons enable": append(ignoredSwitches("force refresh"),
			minikubeFlag{name: "images", same: off, fix: "Addons run pinned images. For others, enable a folder of your own manifests."},
			minikubeFlag{name: "registries", same: off, fix: "Name a mirror with --registry-mirror when you start the cluster."}),
		"addons list": {{name: "docs", short: "d", isBool: true}},
		"cache add":   {{name: "all", isBool: true, same: off, fix: "Load the image into each cluster, with -p."}},
		"cache list":  {{name: "format", fix: "Use -o json. The images of a cluster are listed by devk image ls."}},
		"docker-env":  ignoredSwitches("no-proxy ssh-add ssh-host"),
		"image build": {
			{name: "all", isBool: true, same: on},
			{name: "node", short: "n", same: off, fix: "Every node gets the image. Leave the flag out."},
			{name: "push", isBool: true, same: off, fix: "Nodes do not push images. Build and push with Docker or Podman."},
		},
		"image load": {{name: "overwrite", isBool: true, same: on, fix: "A load replaces the image. Look first with devk image ls."}},
		"image save": {
			{name: "daemon", isBool: true, same: off, fix: "Run: devk image save IMAGE - | docker load"},
			{name: "remote", isBool: true, same: off, fix: "Save the image to a file, and push that with Docker or Podman."},
		},
		"kubectl": {{name: "ssh", isBool: true, same: off, fix: "Leave the flag out: kubectl reaches the cluster from this computer."}},
		"logs":    {{name: "audit", isBool: true, same: off, fix: "devk keeps no list of the commands that were run. Leave the flag out."}},
		"mount": append(ignoredValues("9p-version ip msize port type"),
			minikubeFlag{name: "options", same: off, fix: "Folders are shared by sshfs. There are --uid, --gid, and :ro after the folder."},
			minikubeFlag{name: "kill", isBool: true, same: off, fix: "Press Ctrl-C where the folder is being shared."}),
		"node add":     ignoredSwitches("delete-on-failure"),
		"node start":   ignoredSwitches("delete-on-failure"),
		"profile list": {{name: "detailed", short: "d", isBool: true}},
		"service":      ignoredValues("interval"),
		"ssh":          ignoredSwitches("native-ssh"),
		"status":       {{name: "layout", short: "l", same: []string{"nodes"}, fix: "Use -o json, which has an entry for each node."}},
		"stop": {
			{name: "schedule", same: []string{"0", "0s"}, fix: "Let your shell wait, as in: sleep 300 && devk stop"},
			{name: "cancel-scheduled", isBool: true, same: off, fix: "devk schedules no stop, so there is none to cancel."},
		},
		"tunnel":  {{name: "cleanup", short: "c", isBool: true, same: []string{"true", "false"}}},
		"unpause": {{name: "namespaces", short: "n", fix: "All that was paused runs again at once. Leave the flag out."}},
		"version": {{name: "components", isBool: true, same: off, fix: "Run: devk kubectl -- get nodes -o wide"}},
	}
}

// foreignValue is the value of a flag that only minikube has.
type foreignValue struct {
	typedValues
	known minikubeFlag
}

// addMinikubeFlags lets every command take the flags that minikube's command of that name takes.
func addMinikubeFlags(root *cobra.Command) {
	for _, known := range minikubeGlobalFlags() {
		known.addTo(root.PersistentFlags(), &foreignValue{known: known})
	}
	table := minikubeCommandFlags()
	for _, path := range slices.Sorted(maps.Keys(table)) {
		cmd := root
		for name := range strings.FieldsSeq(path) {
			cmd = cmd.Commands()[slices.IndexFunc(cmd.Commands(), func(member *cobra.Command) bool { return member.Name() == name })]
		}
		for _, known := range table[path] {
			known.addTo(cmd.Flags(), &foreignValue{known: known})
		}
		// Some of these flags stand in for an argument, and their refusal says more than a count of arguments would.
		cmd.Args = cobra.MatchAll(func(cmd *cobra.Command, _ []string) error {
			_, err := judgeMinikubeFlags(cmd.Flags())
			return err
		}, cmd.Args)
	}
}

// judgeMinikubeFlags refuses the flags that devk cannot honour, and returns those that it ignores. It has to run before
// variables are applied, since a variable such as DEVK_NODE is meant for the commands that do have that flag.
func judgeMinikubeFlags(flags *pflag.FlagSet) (ignored []string, err error) {
	flags.Visit(func(flag *pflag.Flag) {
		if given, isForeign := flag.Value.(*foreignValue); isForeign && err == nil {
			var more []string
			more, err = given.known.judge(given.values...)
			ignored = append(ignored, more...)
		}
	})
	return ignored, err
}
