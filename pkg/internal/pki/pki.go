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
	"path/filepath"
	"slices"
	"time"

	"devk/pkg/internal/files"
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
	// Health serves the scheduler's and controller manager's ports on loopback.
	// It signs itself, so that it cannot pass for the API server.
	Health Pair `json:"health"`
	// These three are the same on all control planes. Of the last, only the key counts.
	EtcdCA          Pair `json:"etcdCA"`
	FrontProxyCA    Pair `json:"frontProxyCA"`
	ServiceAccounts Pair `json:"serviceAccounts"`

	Nodes map[string]NodeKeys `json:"nodes"`
}

// NodeKeys are a kubelet's. With them, a worker never holds a CA's key or a token.
type NodeKeys struct {
	Serving Pair `json:"serving"`
	Client  Pair `json:"client"`
}

func path(profileDir string) string { return filepath.Join(profileDir, "keys.json") }

// Load reads a profile's keys.
func Load(profileDir string) (Bundle, error) {
	bundle, err := files.ReadJSON[Bundle](path(profileDir))
	if err != nil {
		return bundle, fmt.Errorf("reading the cluster's keys: %w", err)
	}
	return bundle, nil
}

// Ensure returns a profile's keys, after replacing any that is missing, damaged,
// near its end, or for another address. nodes has each node's addresses by its name.
func Ensure(profileDir string, nodes map[string][]netip.Addr, now time.Time) (Bundle, error) {
	bundle, err := Load(profileDir)
	if errors.Is(err, fs.ErrPermission) {
		return Bundle{}, err
	}
	if !bundle.CA.fits(x509.Certificate{}, now) {
		bundle.Admin, bundle.Nodes = Pair{}, nil
	}
	err = nil
	renew := func(pair, signer *Pair, template x509.Certificate) {
		if err == nil && !pair.fits(template, now) {
			*pair, err = issue(template, signer, now)
		}
	}
	for name, pair := range map[string]*Pair{"devk-ca": &bundle.CA, "etcd-ca": &bundle.EtcdCA, "front-proxy-ca": &bundle.FrontProxyCA, "service-accounts": &bundle.ServiceAccounts} {
		renew(pair, nil, x509.Certificate{Subject: pkix.Name{CommonName: name}, IsCA: true, KeyUsage: x509.KeyUsageCertSign})
	}
	renew(&bundle.Admin, &bundle.CA, client("devk-user", "system:masters"))
	renew(&bundle.Health, nil, server("localhost", nil))
	old := bundle.Nodes
	bundle.Nodes = make(map[string]NodeKeys, len(nodes))
	for name, addresses := range nodes {
		keys := old[name]
		renew(&keys.Serving, &bundle.CA, server(name, addresses))
		renew(&keys.Client, &bundle.CA, client("system:node:"+name, "system:nodes"))
		bundle.Nodes[name] = keys
	}
	if err != nil {
		return Bundle{}, err
	}
	return bundle, files.WriteJSON(path(profileDir), bundle, 0o600)
}

func client(name, group string) x509.Certificate {
	return x509.Certificate{Subject: pkix.Name{CommonName: name, Organization: []string{group}}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
}

func server(name string, addresses []netip.Addr) x509.Certificate {
	template := x509.Certificate{Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}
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

// issue makes a key and its certificate, which signs itself if there is no signer.
func issue(template x509.Certificate, signer *Pair, now time.Time) (Pair, error) {
	lifetime := leafLifetime
	if template.IsCA {
		lifetime = caLifetime
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, fmt.Errorf("making a key: %w", err)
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
