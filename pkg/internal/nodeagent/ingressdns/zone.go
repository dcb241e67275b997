package ingressdns

import (
	"net/netip"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

// lifetime is how many seconds a resolver may keep an answer. Ingresses come and go.
const lifetime = 5

// zone is the names that lead to one IPv4 address.
type zone struct {
	address netip.Addr
	// has is asked for a host as an Ingress would spell it, so also for a wildcard.
	has func(host string) bool
}

// answer returns nil for a message that is no question.
func (z zone) answer(message []byte) []byte {
	var parser dnsmessage.Parser
	asked, err := parser.Start(message)
	if err != nil || asked.Response || asked.OpCode != 0 {
		return nil
	}
	question, err := parser.Question()
	if err != nil {
		return nil
	}
	reply := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: asked.ID, Response: true, Authoritative: true, RecursionDesired: asked.RecursionDesired},
		Questions: []dnsmessage.Question{question},
	}
	if !z.knows(question.Name.String()) {
		reply.RCode = dnsmessage.RCodeNameError
	} else if question.Type == dnsmessage.TypeA && question.Class == dnsmessage.ClassINET {
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class, TTL: lifetime},
			Body:   &dnsmessage.AResource{A: z.address.As4()},
		}}
	}
	// A name that cannot be written again gets no answer.
	packed, _ := reply.Pack()
	return packed
}

// knows lets a wildcard stand for exactly one label, as an Ingress does.
func (z zone) knows(name string) bool {
	host := strings.ToLower(strings.TrimSuffix(name, "."))
	_, parent, _ := strings.Cut(host, ".")
	return z.has(host) || z.has("*."+parent)
}
