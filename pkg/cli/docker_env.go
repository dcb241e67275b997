package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"sigs.k8s.io/yaml"

	"devk/pkg/internal/ops"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/shellenv"
	"devk/pkg/internal/workload/images"
)

// engineClient has the variables that say which engine a client speaks to.
type engineClient struct {
	program images.Engine
	// host takes the socket, and rivals would overrule or spoil it. active has the name of the cluster.
	host, active string
	rivals       []string
}

// savedPrefix is before the name of a variable that keeps the user's own value.
const savedPrefix = "DEVK_EXISTING_"

func engineClients() []engineClient {
	return []engineClient{
		{"docker", "DOCKER_HOST", "DEVK_ACTIVE_DOCKERD", []string{"DOCKER_CONTEXT", "DOCKER_TLS", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"}},
		{"podman", "CONTAINER_HOST", "DEVK_ACTIVE_PODMAN", []string{"CONTAINER_CONNECTION", "CONTAINER_SSHKEY"}},
	}
}

// leaveEngineSockets undoes docker-env and podman-env for this process. devk needs the user's engine itself: a node that
// was made through the socket would be pruned through it too.
func leaveEngineSockets() (err error) {
	for _, client := range engineClients() {
		// The user may have pointed the variable elsewhere since.
		socket, cluster := os.Getenv(client.host), os.Getenv(client.active)
		if cluster == "" || !strings.Contains(socket, cluster+".") || !strings.HasSuffix(socket, ".sock") {
			continue
		}
		for _, variable := range client.leaving(func(name string) string { return os.Getenv(savedPrefix + name) }) {
			if variable.Value == "" {
				err = errors.Join(err, os.Unsetenv(variable.Name))
			} else {
				err = errors.Join(err, os.Setenv(variable.Name, variable.Value))
			}
		}
	}
	return err
}

// leaving gives each variable the user's own value back.
func (c engineClient) leaving(own func(name string) string) (all []shellenv.Variable) {
	for _, name := range append([]string{c.host}, c.rivals...) {
		if value := own(name); value != "" {
			all = append(all, shellenv.Variable{Name: name, Value: value}, shellenv.Variable{Name: savedPrefix + name})
		} else if name == c.host {
			all = append(all, shellenv.Variable{Name: name})
		}
	}
	return append(all, shellenv.Variable{Name: c.active})
}

func (c engineClient) entering(own func(name string) string, cluster, socket string) []shellenv.Variable {
	all := []shellenv.Variable{{Name: c.host, Value: "unix://" + socket}, {Name: c.active, Value: cluster}}
	for _, name := range append([]string{c.host}, c.rivals...) {
		if value := own(name); value != "" {
			if all = append(all, shellenv.Variable{Name: savedPrefix + name, Value: value}); name != c.host {
				all = append(all, shellenv.Variable{Name: name})
			}
		}
	}
	return all
}

func engineEnvCommands(a *app) (commands []*cobra.Command) {
	for _, client := range engineClients() {
		commands = append(commands, engineEnvCommand(a, client))
	}
	return commands
}

func engineEnvCommand(a *app, client engineClient) *cobra.Command {
	var shellName string
	var unset bool
	cmd := a.command(string(client.program)+"-env", "", func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("output") {
			shellName = "none"
		}
		shellName = cmp.Or(shellName, shellenv.Detect(a.getenv("SHELL"), runtime.GOOS))
		shell, known := shellenv.Find(shellName)
		if !known {
			return reason.Usage.New("--{flag} is not valid", "flag", "shell").
				WithFix("Choose one of: {choices}", "choices", strings.Join(shellenv.Names(), ", "))
		}
		// By now this process has the user's own values, even in a shell that has the socket.
		variables, again := client.leaving(a.getenv), cmd.CommandPath()+" --unset"
		if !unset {
			socket, err := ops.OpenEngineSocket(cmd.Context(), a.env, a.profile, client.program)
			if err != nil {
				return err
			}
			variables, again = client.entering(a.getenv, a.profile, socket), cmd.CommandPath()+" -p "+a.profile
		}
		if shell.Apply != "" && term.IsTerminal(int(a.stdout.Fd())) {
			defer a.env.Report.Info("These lines take effect with: {line}", "line",
				strings.Replace(shell.Apply, "COMMAND", again+" --shell "+shellName, 1))
		}
		return printVariables(a, shell, variables, unset)
	})
	cmd.Short = a.text("Print the variables with which {engine} builds images for the cluster", "engine", string(client.program))
	cmd.Flags().StringVar(&shellName, "shell", "", a.text("bash, zsh, fish, tcsh, powershell, cmd, emacs or none (default: that of SHELL)"))
	cmd.Flags().BoolVarP(&unset, "unset", "u", false, a.text("Print the lines that undo it"))
	_ = cmd.RegisterFlagCompletionFunc("shell", cobra.FixedCompletions(shellenv.Names(), cobra.ShellCompDirectiveNoFileComp))
	a.withOutput(cmd).Flags().Lookup("output").Value = outputOrYAML{&a.output}
	return cmd
}

// printVariables gives JSON and YAML minikube's shapes: the variables to set, or the names of those to remove.
func printVariables(a *app, shell shellenv.Shell, variables []shellenv.Variable, unset bool) error {
	values, names := map[string]string{}, []string{}
	for _, variable := range variables {
		values[variable.Name], names = variable.Value, append(names, variable.Name)
	}
	if unset {
		return printOrYAML(a, names, shell.Script(variables))
	}
	return printOrYAML(a, values, shell.Script(variables))
}

func printOrYAML[T any](a *app, value T, text string) error {
	if a.output != formatYAML {
		return printResult(a, value, text)
	}
	data, err := yaml.Marshal(value)
	if err != nil {
		return fmt.Errorf("encoding the result: %w", err)
	}
	return a.print(string(data))
}
