// Command linkcheck fails if a page in a folder of HTML links to a file or a heading that is not there.
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"

	"golang.org/x/net/html"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: linkcheck FOLDER")
		os.Exit(2)
	}
	if err := check(os.DirFS(os.Args[1])); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func check(site fs.FS) error {
	// targets has each file, and each of its anchors as FILE#ID.
	targets, links := map[string]bool{}, map[string][]string{}
	err := fs.WalkDir(site, ".", func(name string, _ fs.DirEntry, err error) error {
		if targets[name+"#"] = true; err != nil || path.Ext(name) != ".html" {
			return err
		}
		file, err := site.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		page, err := html.Parse(file)
		if err != nil {
			return err
		}
		for node := range page.Descendants() {
			for _, attribute := range node.Attr {
				switch attribute.Key {
				case "id":
					targets[name+"#"+attribute.Val] = true
				case "href", "src":
					links[name] = append(links[name], attribute.Val)
				}
			}
		}
		return nil
	})
	if err == nil && len(links) == 0 {
		return errors.New("there is no page with a link")
	}
	for page, found := range links {
		for _, link := range found {
			if target, local := resolve(page, link); local && !targets[target] {
				err = errors.Join(err, fmt.Errorf("%s: broken link to %s", page, link))
			}
		}
	}
	return err
}

func resolve(page, link string) (target string, local bool) {
	parsed, err := url.Parse(link)
	if err != nil {
		return "", true
	}
	if parsed.Path != "" {
		page = path.Join(path.Dir(page), parsed.Path)
	}
	return page + "#" + parsed.Fragment, !parsed.IsAbs()
}
