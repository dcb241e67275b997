package pki

import (
	"crypto/x509"
	"net/netip"
	"testing"
	"time"
)

func TestLocalAuthorityPassesOnlyForLocalhost(t *testing.T) {
	dir, now := t.TempDir(), time.Now()
	first, err := OpenLocalAuthority(t.Context(), dir, now)
	if err != nil {
		t.Fatal(err)
	}
	authority, err := OpenLocalAuthority(t.Context(), dir, now)
	if err != nil || authority != first {
		t.Fatalf("the second opening gave another authority: %v", err)
	}
	own, _ := authority.pair.parse()
	if !own.Leaf.PermittedDNSDomainsCritical {
		t.Error("the constraint is not critical")
	}
	roots := x509.NewCertPool()
	roots.AddCert(own.Leaf)
	for name, valid := range map[string]bool{
		"web.default.devk.localhost": true, "localhost": true,
		"example.com": false, "notlocalhost": false, "localhost.example.com": false, "127.0.0.1": false, "::1": false,
	} {
		template := server(name, nil)
		if address, err := netip.ParseAddr(name); err == nil {
			template = server("a.localhost", []netip.Addr{address})
		}
		pair, err := Pair{}.reissue(template, &authority.pair, now)
		if err != nil {
			t.Fatal(err)
		}
		leaf, _ := pair.parse()
		if _, err := leaf.Leaf.Verify(x509.VerifyOptions{DNSName: name, Roots: roots}); (err == nil) != valid {
			t.Errorf("%s: %v", name, err)
		}
	}
}
