package kube

import (
	"context"
	"net/url"
	"strings"
)

// Identity is what makes an object the same one, whichever version of its API it is reached by.
type Identity struct {
	Group, Resource, Namespace, Name string
}

// IdentityOf reads the path of an object.
func IdentityOf(path string) Identity {
	parts := strings.Split(strings.Trim(path, "/"), "/")
	for i, part := range parts {
		if plain, err := url.PathUnescape(part); err == nil {
			parts[i] = plain
		}
	}
	var id Identity
	if len(parts) > 1 && parts[0] == "apis" {
		id.Group, parts = parts[1], parts[1:]
	}
	// What is left begins with one more word and the version.
	if parts = parts[min(2, len(parts)):]; len(parts) == 4 {
		id.Namespace, parts = parts[1], parts[2:]
	}
	if len(parts) == 2 {
		id.Resource, id.Name = parts[0], parts[1]
	}
	return id
}

// String is the object as kubectl names it, with its namespace.
func (id Identity) String() string {
	return strings.TrimSuffix(id.Resource+"."+id.Group, ".") + " " + strings.TrimPrefix(id.Namespace+"/"+id.Name, "/")
}

// Exists fails on any answer but the object or its absence.
func (c *Client) Exists(ctx context.Context, path string) (bool, error) {
	err := c.Check(ctx, path)
	return err == nil, ignoreNotFound(err)
}
