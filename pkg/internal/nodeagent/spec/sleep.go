package spec

import (
	"net/netip"
	"time"
)

const (
	// AsleepMark is a file that a node has while it sleeps.
	AsleepMark = "/run/devk/asleep"
	// PausedMark is a file that a node has while a command of devk's keeps its containers frozen.
	PausedMark = "/run/devk/paused"
	// WakingAnnotation is on each Node from before a sleep until its kubelet has caught up.
	WakingAnnotation = "devk/asleep"
	// LeaderName is in the certificate of the leader's agent.
	LeaderName = "devk:leader-agent"
	// AgentPrefix and its node's name are in the certificate of each other agent.
	AgentPrefix = "devk:node-agent:"
)

// Sleep has the cluster sleep when nobody has used it for an Interval.
type Sleep struct {
	Interval time.Duration `json:"interval"`
	// Nodes has the addresses of each node by its name, with the IPv4 address first.
	Nodes map[string][]netip.Addr `json:"nodes"`
	// Ranges are those of the pods and of the Services.
	Ranges []netip.Prefix `json:"ranges"`
}
