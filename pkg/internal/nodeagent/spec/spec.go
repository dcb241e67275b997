// Package spec is what devk and the node agent agree on: where the agent's files are, and what its jobs are.
// It builds on every system, and imports nothing heavy, since every devk command links it.
package spec

import "net/netip"

// These paths are on a node.
const (
	// Program is a link, since a host that devk adopts keeps its programs under a prefix of the user's choice.
	Program    = "/etc/devk/devk-agent"
	ConfigPath = "/etc/devk/agent.json"
	// PoliciesMark is a file that exists once the policies have been put in force since the node booted.
	PoliciesMark = "/run/devk/policies-in-force"
	// FirewallDir has nftables files that a node loads at boot, before any pod starts.
	FirewallDir = "/var/lib/devk/firewall"
)

// Unit is the systemd unit that keeps the agent running.
const Unit = "devk-agent.service"

// NameServerPort is where the leader answers for the hosts of Ingresses, at its own address.
const NameServerPort = 53

// Group is in the certificate of an agent that does not run as the administrator.
const Group = "devk:node-agents"

// The jobs that leave something behind. The agent's command "release" takes such a name.
const (
	LoadBalancerJob = "load-balancer"
	NginxClassJob   = "nginx-class"
	PoliciesJob     = "policies"
)

const (
	// IngressGuards matches the annotations of ingress-nginx that may keep somebody out, less their common prefix.
	IngressGuards = "auth-[a-z-]+|[a-z]+-source-range|[a-z]+-snippet|enable-(modsecurity|owasp-core-rules)"
	// UnguardedLabel is on the Ingresses that Traefik may serve as they are.
	UnguardedLabel = "devk/unguarded"
)

// Config says which jobs the agent of one node has. It follows from the saved profile alone.
type Config struct {
	Node    string     `json:"node"`
	Address netip.Addr `json:"address"`
	// Leader is the name of the node whose agent runs the controllers that a cluster needs only once.
	Leader string `json:"leader"`
	API    API    `json:"api"`

	// Pool has the addresses that are free for Services. It is there even while LoadBalancers are off, so that
	// the agent can take back the addresses that it has given out.
	Pool []netip.Addr `json:"pool,omitempty"`

	// ServiceDomain is the cluster's DNS domain, if the node is to resolve the names of Services.
	ServiceDomain string `json:"serviceDomain,omitempty"`

	LoadBalancers bool      `json:"loadBalancers,omitempty"`
	Policies      *Policies `json:"policies,omitempty"`
	Endpoint      *Endpoint `json:"endpoint,omitempty"`
	SharedVolumes bool      `json:"sharedVolumes,omitempty"`
	NginxClass    bool      `json:"nginxClass,omitempty"`
	IngressDNS    bool      `json:"ingressDNS,omitempty"`
	Sleep         *Sleep    `json:"sleep,omitempty"`
	// Paces is true if the agent holds back the controller manager and the scheduler until the API server is healthy.
	Paces bool `json:"paces,omitempty"`
}

// Leads reports whether this node is the leader.
func (c Config) Leads() bool { return c.Node == c.Leader }

// API is how the agent reaches the API server. The certificates and the key are PEM.
type API struct {
	Address string `json:"address"`
	CA      string `json:"ca"`
	Cert    string `json:"cert"`
	Key     string `json:"key"`
}

// Endpoint makes a control plane share an address with the others.
type Endpoint struct {
	Virtual netip.AddrPort `json:"virtual"`
	// ControlPlanes are in order of precedence: the first whose API server answers holds the address.
	ControlPlanes []netip.Addr `json:"controlPlanes"`
	// Slowdown stretches each time limit, for a host that emulates its nodes.
	Slowdown int `json:"slowdown,omitempty"`
}
