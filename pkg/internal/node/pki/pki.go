// Package pki makes the few keys that devk, not kubeadm, provides: the
// authorities that nodes share, the user's and the kubelets' certificates, and
// those that components would otherwise make as slow RSA keys while they start.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"time"

	"devk/pkg/internal/nodeagent/spec"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/files"
)

const (
	day          = 24 * time.Hour
	caLifetime   = 3650 * day
	leafLifetime = 365 * day
	renewWithin  = 30 * day
	// backdate allows for a node whose clock is behind the host's.
	backdate = day
)

// Pair is a certificate and its key, as PEM.
type Pair struct {
	Cert string `json:"cert"`
	Key  string `json:"key"`
}

// Bundle is the keys of one cluster.
type Bundle struct {
	CA    Pair `json:"ca"`
	Admin Pair `json:"admin"`
	// LeaderAgent is for the first node's agent, which runs the controllers that a cluster needs only once.
	LeaderAgent Pair `json:"leaderAgent"`
	// Health serves the scheduler's and controller manager's ports on loopback.
	// It signs itself, so that it cannot pass for the API server.
	Health Pair `json:"health"`
	// These three are the same on all control planes. Of the last, only the key counts.
	EtcdCA          Pair `json:"etcdCA"`
	FrontProxyCA    Pair `json:"frontProxyCA"`
	ServiceAccounts Pair `json:"serviceAccounts"`

	Nodes map[string]NodeKeys `json:"nodes"`
}

// NodeKeys are the certificates and keys of one node. With them, a worker never holds a CA's key or a token.
type NodeKeys struct {
	Serving Pair `json:"serving"`
	Client  Pair `json:"client"`
	// Agent is for the node agent, and allows only what that does on every node.
	Agent Pair `json:"agent"`
}

func path(profileDir string) string { return filepath.Join(profileDir, "keys.json") }

// authorities are the keys that the cluster cannot do without, by the names of their certificates.
func (b *Bundle) authorities() map[string]*Pair {
	return map[string]*Pair{
		"devk-ca": &b.CA, "etcd-ca": &b.EtcdCA, "front-proxy-ca": &b.FrontProxyCA, "service-accounts": &b.ServiceAccounts,
	}
}

func (b *Bundle) checkAuthorities() error {
	for name, pair := range b.authorities() {
		if _, err := pair.privateKey(); err != nil {
			return fmt.Errorf("the key of %s: %w", name, err)
		}
	}
	return nil
}

// Load reads a profile's keys. If they are missing or damaged, it fails with reason.KeysDamaged.
func Load(profileDir string) (Bundle, error) {
	bundle, err := files.ReadJSON[Bundle](path(profileDir))
	if errors.Is(err, fs.ErrPermission) {
		return bundle, fmt.Errorf("reading the cluster's keys: %w", err)
	} else if err == nil {
		err = bundle.checkAuthorities()
	}
	return bundle, reason.KeysDamaged.Wrap(err, "The keys in {path} cannot be read", "path", path(profileDir))
}

// Replace saves authorities in place of keys that Load refuses, or with nil makes room for new ones.
// A damaged file is kept beside them.
func Replace(profileDir string, recovered *Bundle) error {
	if recovered != nil {
		if err := recovered.checkAuthorities(); err != nil {
			return err
		}
	}
	if err := os.Rename(path(profileDir), path(profileDir)+".damaged"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("setting the damaged keys aside: %w", err)
	}
	if recovered == nil {
		return nil
	}
	return files.WriteJSON(path(profileDir), recovered, 0o600)
}

// Ensure returns a profile's keys, after replacing any certificate that is missing, damaged, near
// its end, or for another address. An authority keeps its key for good, so that what it has
// signed stays valid. nodes has each node's addresses by its name.
func Ensure(profileDir string, nodes map[string][]netip.Addr, now time.Time) (Bundle, error) {
	bundle, err := Load(profileDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Bundle{}, err
	}
	err = nil
	renew := func(pair, signer *Pair, template x509.Certificate) {
		if err == nil && !pair.fits(template, now) {
			*pair, err = pair.reissue(template, signer, now)
		}
	}
	for name, pair := range bundle.authorities() {
		renew(pair, nil, x509.Certificate{Subject: pkix.Name{CommonName: name}, IsCA: true, KeyUsage: x509.KeyUsageCertSign})
	}
	renew(&bundle.Admin, &bundle.CA, client("devk-user", "system:masters"))
	renew(&bundle.LeaderAgent, &bundle.CA, client(spec.LeaderName, "system:masters"))
	renew(&bundle.Health, nil, server("localhost", nil))
	old := bundle.Nodes
	bundle.Nodes = make(map[string]NodeKeys, len(nodes))
	for name, addresses := range nodes {
		keys := old[name]
		renew(&keys.Serving, &bundle.CA, server(name, addresses))
		renew(&keys.Client, &bundle.CA, client("system:node:"+name, "system:nodes"))
		renew(&keys.Agent, &bundle.CA, client(spec.AgentPrefix+name, spec.Group))
		bundle.Nodes[name] = keys
	}
	if err != nil {
		return Bundle{}, err
	}
	return bundle, files.WriteJSON(path(profileDir), bundle, 0o600)
}

func client(name, group string) x509.Certificate {
	return x509.Certificate{
		Subject: pkix.Name{CommonName: name, Organization: []string{group}}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
}

func server(name string, addresses []netip.Addr) x509.Certificate {
	template := x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, address := range addresses {
		template.IPAddresses = append(template.IPAddresses, address.AsSlice())
	}
	return template
}

// PublicKey returns the pair's public key alone, as PEM.
func (p Pair) PublicKey() (string, error) {
	pair, err := p.parse()
	if err != nil {
		return "", fmt.Errorf("reading a key: %w", err)
	}
	return encode("PUBLIC KEY", pair.Leaf.RawSubjectPublicKeyInfo), nil
}

func (p Pair) parse() (tls.Certificate, error) { return tls.X509KeyPair([]byte(p.Cert), []byte(p.Key)) }

func (p Pair) fits(template x509.Certificate, now time.Time) bool {
	pair, err := p.parse()
	return err == nil && now.After(pair.Leaf.NotBefore) && now.Add(renewWithin).Before(pair.Leaf.NotAfter) &&
		slices.EqualFunc(pair.Leaf.IPAddresses, template.IPAddresses, net.IP.Equal)
}

func (p Pair) privateKey() (*ecdsa.PrivateKey, error) {
	block, _ := pem.Decode([]byte(p.Key))
	if block == nil {
		return nil, errors.New("it is not PEM")
	}
	return x509.ParseECPrivateKey(block.Bytes)
}

// reissue makes a certificate, which signs itself if there is no signer. Any but an authority gets a new key too.
func (p Pair) reissue(template x509.Certificate, signer *Pair, now time.Time) (Pair, error) {
	lifetime := leafLifetime
	if template.IsCA {
		lifetime = caLifetime
	}
	key, err := p.privateKey()
	if err != nil || !template.IsCA {
		if key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
			return Pair{}, fmt.Errorf("making a key: %w", err)
		}
	}
	template.NotBefore, template.NotAfter = now.Add(-backdate), now.Add(lifetime)
	template.KeyUsage |= x509.KeyUsageDigitalSignature
	template.BasicConstraintsValid = true
	parent, parentKey := &template, crypto.PrivateKey(key)
	if signer != nil {
		ca, err := signer.parse()
		if err != nil {
			return Pair{}, fmt.Errorf("reading the CA: %w", err)
		}
		parent, parentKey = ca.Leaf, ca.PrivateKey
	}
	certificate, err := x509.CreateCertificate(rand.Reader, &template, parent, key.Public(), parentKey)
	if err != nil {
		return Pair{}, fmt.Errorf("signing a certificate for %s: %w", template.Subject.CommonName, err)
	}
	keyBytes, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return Pair{}, fmt.Errorf("encoding a key: %w", err)
	}
	return Pair{Cert: encode("CERTIFICATE", certificate), Key: encode("EC PRIVATE KEY", keyBytes)}, nil
}

func encode(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}
