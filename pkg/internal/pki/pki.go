// Package pki makes the few keys that devk, not kubeadm, provides: the cluster's
// CA, the user's client certificate, and the serving certificates that components
// would otherwise make as slow RSA keys while they start.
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
	// Kubelet serves the first node's kubelet API.
	Kubelet Pair `json:"kubelet"`
	// Health serves the scheduler's and controller manager's ports on loopback.
	// It signs itself, so that it cannot pass for the API server.
	Health Pair `json:"health"`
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
// near its end, or for another address.
func Ensure(profileDir, nodeName string, nodeIP netip.Addr, now time.Time) (Bundle, error) {
	bundle, err := Load(profileDir)
	if errors.Is(err, fs.ErrPermission) {
		return Bundle{}, err
	}
	if !bundle.CA.fits(x509.Certificate{}, now) {
		ca := x509.Certificate{Subject: pkix.Name{CommonName: "devk-ca"}, IsCA: true, KeyUsage: x509.KeyUsageCertSign}
		bundle = Bundle{}
		if bundle.CA, err = issue(ca, nil, now, caLifetime); err != nil {
			return Bundle{}, err
		}
	}
	serving := []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	for _, leaf := range []struct {
		pair     *Pair
		signer   *Pair
		template x509.Certificate
	}{
		{&bundle.Admin, &bundle.CA, x509.Certificate{
			Subject:     pkix.Name{CommonName: "devk-user", Organization: []string{"system:masters"}},
			ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		}},
		{&bundle.Kubelet, &bundle.CA, x509.Certificate{
			Subject: pkix.Name{CommonName: nodeName}, DNSNames: []string{nodeName}, IPAddresses: []net.IP{nodeIP.AsSlice()}, ExtKeyUsage: serving,
		}},
		{&bundle.Health, nil, x509.Certificate{Subject: pkix.Name{CommonName: "localhost"}, DNSNames: []string{"localhost"}, ExtKeyUsage: serving}},
	} {
		if leaf.pair.fits(leaf.template, now) {
			continue
		}
		if *leaf.pair, err = issue(leaf.template, leaf.signer, now, leafLifetime); err != nil {
			return Bundle{}, err
		}
	}
	return bundle, files.WriteJSON(path(profileDir), bundle, 0o600)
}

func (p Pair) parse() (tls.Certificate, error) { return tls.X509KeyPair([]byte(p.Cert), []byte(p.Key)) }

func (p Pair) fits(template x509.Certificate, now time.Time) bool {
	pair, err := p.parse()
	return err == nil && now.After(pair.Leaf.NotBefore) && now.Add(renewWithin).Before(pair.Leaf.NotAfter) &&
		slices.EqualFunc(pair.Leaf.IPAddresses, template.IPAddresses, net.IP.Equal)
}

// issue makes a key and its certificate, which signs itself if there is no signer.
func issue(template x509.Certificate, signer *Pair, now time.Time, lifetime time.Duration) (Pair, error) {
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
