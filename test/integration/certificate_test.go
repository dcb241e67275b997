//go:build integration

package integration

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"testing"
	"time"
)

type keyPair struct {
	Cert string `json:"cert"`
	Key  string `json:"key"`
}

// issue makes a certificate for a name that is valid for the year before notAfter. With no signer, it is a CA's.
func issue(t *testing.T, name string, signer *keyPair, notAfter time.Time) keyPair {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, NotBefore: notAfter.AddDate(-1, 0, 0), NotAfter: notAfter,
		IsCA: signer == nil, BasicConstraintsValid: true,
	}
	parent := tls.Certificate{Leaf: template, PrivateKey: key}
	if signer != nil {
		parent = must(tls.X509KeyPair([]byte(signer.Cert), []byte(signer.Key)))(t)
	}
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return keyPair{
		Cert: encode("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, parent.Leaf, key.Public(), parent.PrivateKey))(t)),
		Key:  encode("EC PRIVATE KEY", must(x509.MarshalECPrivateKey(key))(t)),
	}
}
