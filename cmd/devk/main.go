// Command devk gives a developer or a CI job a real Kubernetes cluster.
package main

import (
	"os"

	"devk/pkg/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
