package cni

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"devk/pkg/internal/artifact/kit"
	"devk/pkg/internal/node/provision"
	"devk/pkg/internal/report/reason"
)

// custom is the user's config, and the plug-ins that lie beside it.
type custom struct {
	path, config string
	plugins      []provision.File
}

type plugin struct {
	Type string
	IPAM struct{ Type string }
}

func readCustom(path, arch string) (*custom, error) {
	c := &custom{path: configPath}
	names, err := c.read(path)
	for _, name := range names {
		err = errors.Join(err, c.addPlugin(filepath.Dir(path), name, arch))
	}
	if err != nil {
		return nil, reason.BadCNI.New("{path} is not a CNI config that nodes can use", "path", path).Because(err)
	}
	return c, nil
}

// read returns the names of the plug-ins that the config calls.
func (c *custom) read(path string) (names []string, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	var parsed struct {
		plugin
		CNIVersion, Name string
		Plugins          []plugin
	}
	if err := json.Unmarshal(data, &parsed); err != nil {
		return nil, err
	}
	if parsed.CNIVersion == "" || parsed.Name == "" {
		return nil, errors.New("it lacks a cniVersion or a name")
	}
	if c.config = string(data); len(parsed.Plugins) == 0 {
		// The runtime tells one plug-in from a list by the file's name.
		c.path, parsed.Plugins = strings.TrimSuffix(configPath, "list"), []plugin{parsed.plugin}
	}
	for _, entry := range parsed.Plugins {
		names = append(names, entry.Type, cmp.Or(entry.IPAM.Type, entry.Type))
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (c *custom) addPlugin(dir, name, arch string) error {
	if !regexp.MustCompile(`^\w[\w.-]*$`).MatchString(name) {
		return fmt.Errorf("%q is not a plug-in's type", name)
	}
	path := filepath.Join(dir, name)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if slices.Contains(kit.CNIPlugins(), name) {
			return nil
		}
		return fmt.Errorf("the plug-in %s is not in %s, nor one of %s", name, dir, strings.Join(kit.CNIPlugins(), ", "))
	} else if err != nil {
		return err
	}
	if !bytes.HasPrefix(data, []byte("#!")) {
		if err := provision.CheckProgram(bytes.NewReader(data), arch); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	c.plugins = append(c.plugins, provision.File{Path: "/opt/cni/bin/" + name, Data: string(data), Program: true})
	return nil
}

func (c *custom) files(shares []netip.Prefix) []provision.File {
	config := strings.NewReplacer("$POD_CIDR_V6", shares[len(shares)-1].String(), "$POD_CIDR", shares[0].String()).Replace(c.config)
	return append(slices.Clone(c.plugins), provision.File{Path: c.path, Data: config})
}
