package addons

import (
	_ "embed"
	"strconv"
)

//go:embed drop_policy_rules.sh
var dropPolicyRulesScript string

// DropPolicyRules is a script that takes the network-policy addon's rules off a node. They outlive its pod.
func DropPolicyRules() string { return dropPolicyRulesScript }

// QuotedFile is for manifests: it returns an embedded file as a YAML string.
func (Facts) QuotedFile(name string) string { return strconv.Quote(embeddedFile(name)) }
