// Package deploy holds the files that devk installs on nodes. It is not an API.
package deploy

import "embed"

// Files has one folder for each root file system overlay: node goes on every
// machine, and the others on one kind of machine each.
//
//go:embed */*
var Files embed.FS
