//go:build integration

package integration

import (
	"path/filepath"
	"strings"
)

// testEngineEnv does what scripts do after docker-env or podman-env, beside a user's own things in the same engine.
func testEngineEnv(u user, engine string) {
	t := u.t
	// inside runs a line in a shell that has taken the variables in, with no quotes, as minikube's manual has it.
	inside := func(line string) string {
		t.Helper()
		return u.sh("eval $(devk " + engine + "-env); " + line)
	}
	refusedInside := func(line string) { t.Helper(); inside("if " + line + "; then exit 1; fi") }
	recipe := func(word string) string {
		dir := filepath.Dir(writeFile(t, filepath.Join(t.TempDir(), "word"), word))
		writeFile(t, filepath.Join(dir, "Dockerfile"), "FROM "+toolbox+"\nCOPY word /\nCMD [\"cat\", \"/word\"]\n")
		return "'" + dir + "'"
	}
	const never = "--image-pull-policy=Never"
	app := engine + "-app"

	u.buildToolbox(engine)
	u.sh(strings.ReplaceAll(`E build -q -t own:1 `+recipe("own")+`; E build -q `+recipe("dangling")+`
		E create --name own own:1; E volume create own; E network create own`, "E ", engine+" "))
	everything := strings.ReplaceAll(
		`(E images --format '{{.ID}} {{.Repository}}:{{.Tag}}'; E ps -aq; E volume ls -q; E network ls -q) | sort`, "E ", engine+" ")
	before, dangling := u.sh(everything), u.run(engine, "images", "-q", "--filter=dangling=true")[:12]

	variable := map[string]string{"docker": "DOCKER_HOST", "podman": "CONTAINER_HOST"}[engine]
	socket := strings.TrimPrefix(inside("printenv "+variable), "unix://")
	wantEqual(t, "the socket's mode", u.run("stat", "-c", "%a", socket), "600")
	wantEqual(t, "what a new socket lists", inside(everything), "")
	for _, word := range []string{"first", "second"} {
		inside(engine + " build -t " + app + ":dev " + recipe(word))
		wantEqual(t, "the pod's output", u.echo(app+":dev", never), word)
	}
	refusedInside(engine + " build -t own:1 - <<<$'FROM " + toolbox + "\\nCOPY missing /'")
	inside(engine + " tag own:1 " + app + ":tagged; " + engine + " build -q -t " + app + ":unused " + recipe("unused"))
	wantEqual(t, "the output of an image that was tagged", u.echo(app+":tagged", never), "own")
	wantEqual(t, "a container's output", inside("echo piped | "+engine+" run -i --network=none --name=made "+app+":dev cat"), "piped")
	inside(engine + " volume create made; " + engine + " network create made")
	listed := inside(engine + " images --format '{{.Repository}}:{{.Tag}}'; " + engine + " ps -a --format '{{.Names}}'")
	wantIn(t, listed, app+":dev", app+":tagged", "made")
	wantNotIn(t, listed, "own", "toolbox", "devk")
	wantIn(t, u.devk("image", "ls"), app+":unused")

	for _, line := range []string{
		"rm own", "rmi own:1", "rmi " + dangling, "volume rm own", "network rm own", "stop devk", "image inspect own:1",
	} {
		refusedInside(engine + " " + line)
	}
	// devk itself still finds the user's engine in such a shell.
	inside("devk image load own:1; devk status")
	inside(engine + " system prune -af --volumes")
	// Docker 23 and later prune no volume that has a name.
	inside(engine + " volume ls -q | xargs -r " + engine + " volume rm")
	wantEqual(t, "what the socket lists after a prune", inside(everything), "")
	wantEqual(t, "the user's own things after a prune", u.sh(everything), before)
	wantNotIn(t, u.devk("image", "ls"), app+":unused")
	wantEqual(t, "an image that a pod still had", u.echo(app+":dev", never), "second")
	wantEqual(t, "the engine after --unset", inside("eval $(devk "+engine+"-env --unset); "+everything), before)
	wantEqual(t, "the variables after --unset", inside("eval $(devk "+engine+"-env -u); env | sort"), u.sh("env | sort"))
	u.sh(strings.ReplaceAll("E rm own; E volume rm own; E network rm own", "E ", engine+" "))
}
