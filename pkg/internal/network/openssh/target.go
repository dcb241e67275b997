// Package openssh logs in to hosts as the user's own ssh would: with their
// configuration, agent, keys and known hosts.
package openssh

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// Target is a host as a user names it. What is left out comes from their configuration.
type Target struct {
	Host string
	Port uint16
	User string
	// KeyFile is tried first, on the host and on those in front of it.
	KeyFile string
	// Jump lists the hosts to go through, as ProxyJump does.
	Jump string
}

// ParseHost takes a name or an IP address, the latter with or without brackets.
func ParseHost(text string) (string, error) {
	if address, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")); err == nil && address.Zone() == "" {
		return address.String(), nil
	}
	if !regexp.MustCompile(`^\w[\w.-]{0,252}$`).MatchString(text) {
		return "", fmt.Errorf("%q is not a host name or an IP address", text)
	}
	return text, nil
}

// ParseUser refuses a name that ssh could take for something else.
func ParseUser(text string) (string, error) {
	if !regexp.MustCompile(`^\w[\w.@-]{0,254}$`).MatchString(text) {
		return "", fmt.Errorf("%q is not a user name", text)
	}
	return text, nil
}

// ParsePort takes a number from 1 to 65535.
func ParsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%q is not a port", text)
	}
	return uint16(port), nil
}

// ParseJump reads [USER@]HOST[:PORT], or several with commas between, nearest first. "none" is no host.
func ParseJump(text string) (targets []Target, err error) {
	if text == "" || text == "none" {
		return nil, nil
	}
	for part := range strings.SplitSeq(text, ",") {
		var target Target
		part = strings.TrimPrefix(part, "ssh://")
		if at := strings.LastIndex(part, "@"); at >= 0 {
			if target.User, err = ParseUser(part[:at]); err != nil {
				return nil, err
			}
			part = part[at+1:]
		}
		if host, port, unsplit := net.SplitHostPort(part); unsplit == nil {
			if target.Port, err = ParsePort(port); err != nil {
				return nil, err
			}
			part = host
		}
		if target.Host, err = ParseHost(part); err != nil {
			return nil, err
		}
		targets = append(targets, target)
	}
	return targets, nil
}
