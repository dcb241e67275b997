package etcd

import (
	"context"
	"net/netip"
	"slices"
)

type member struct {
	ID        string   `json:"ID,omitempty"`
	Name      string   `json:"name,omitempty"`
	PeerURLs  []string `json:"peerURLs,omitempty"`
	IsLearner bool     `json:"isLearner,omitempty"`
}

type memberList struct {
	Members []member `json:"members"`
}

// Peer is a node as a member of etcd.
type Peer struct {
	Name string
	IP   netip.Addr
}

// String is the peer's entry in --initial-cluster.
func (p Peer) String() string { return p.Name + "=" + PeerURL(p.IP) }

// is looks at the address too, since a member that has never started has no name.
func (p Peer) is(m member) bool {
	return m.Name == p.Name || m.Name == "" && slices.Contains(m.PeerURLs, PeerURL(p.IP))
}

// change calls a method for the peer's member, if there is one and request gives a request for it.
func (c Client) change(ctx context.Context, peer Peer, method string, request func(member) *member) error {
	list, err := call[memberList](ctx, c, "cluster/member/list", struct{}{})
	if i := slices.IndexFunc(list.Members, peer.is); i >= 0 {
		if body := request(list.Members[i]); body != nil {
			_, err = call[memberList](ctx, c, "cluster/member/"+method, body)
		}
	}
	return err
}

// Remove takes a peer out, if it is a member.
func (c Client) Remove(ctx context.Context, peer Peer) error {
	return c.change(ctx, peer, "remove", func(m member) *member { return &member{ID: m.ID} })
}

// Announce tells etcd a member's present address, which a lone member can do without.
func (c Client) Announce(ctx context.Context, peer Peer) error {
	return c.change(ctx, peer, "update", func(m member) *member {
		if slices.Contains(m.PeerURLs, PeerURL(peer.IP)) {
			return nil
		}
		return &member{ID: m.ID, PeerURLs: []string{PeerURL(peer.IP)}}
	})
}

// AddLearner adds a peer that has no vote yet, so that its failure costs no quorum.
// It returns the --initial-cluster entries that the peer must start with.
func (c Client) AddLearner(ctx context.Context, peer Peer) (entries []string, err error) {
	if err := c.Remove(ctx, peer); err != nil {
		return nil, err
	}
	list, err := call[memberList](ctx, c, "cluster/member/add", member{PeerURLs: []string{PeerURL(peer.IP)}, IsLearner: true})
	for _, m := range list.Members {
		if peer.is(m) {
			m.Name = peer.Name
		}
		entries = append(entries, m.Name+"="+m.PeerURLs[0])
	}
	return entries, err
}

// Promote gives a learner its vote. It fails until the learner has caught up.
func (c Client) Promote(ctx context.Context, peer Peer) error {
	return c.change(ctx, peer, "promote", func(m member) *member {
		if !m.IsLearner {
			return nil
		}
		return &member{ID: m.ID}
	})
}

// Check fails unless the member can read with a majority behind it.
func (c Client) Check(ctx context.Context) error {
	_, err := call[struct{}](ctx, c, "kv/range", struct {
		Key []byte `json:"key"`
	}{[]byte("health")})
	return err
}
