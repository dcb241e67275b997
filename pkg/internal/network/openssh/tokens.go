package openssh

import (
	"cmp"
	"crypto/sha1"
	"fmt"
	"os"
	"os/user"
	"regexp"
	"strconv"
	"strings"
)

// expander returns what ssh does to a path: it fills in ~/, ${VARIABLE} and the tokens of ssh_config(5).
func expander(hop *Hop, target Target, home string) func(path string) string {
	account, err := user.Current()
	if err != nil {
		account = &user.User{}
	}
	computer, _ := os.Hostname()
	short, _, _ := strings.Cut(computer, ".")
	port, jump := strconv.Itoa(int(hop.Port)), ""
	if front, _ := ParseJump(hop.jump); len(front) > 0 {
		jump = front[len(front)-1].Host
	}
	tokens := map[string]string{
		"%%": "%", "%d": home, "%h": hop.Host, "%n": target.Host, "%r": hop.User, "%p": port, "%u": account.Username, "%i": account.Uid,
		"%l": computer, "%L": short, "%k": cmp.Or(hop.keyAlias, target.Host), "%j": jump,
		"%C": fmt.Sprintf("%x", sha1.Sum([]byte(computer+hop.Host+port+hop.User+jump))),
	}
	pattern := regexp.MustCompile(`%.|\$\{\w+\}`)
	return func(path string) string {
		if rest, found := strings.CutPrefix(path, "~/"); found {
			path = "%d/" + rest
		}
		return pattern.ReplaceAllStringFunc(path, func(token string) string {
			if value, known := tokens[token]; known {
				return value
			}
			if name, isVariable := strings.CutPrefix(token, "${"); isVariable {
				return os.Getenv(strings.TrimSuffix(name, "}"))
			}
			return token
		})
	}
}
