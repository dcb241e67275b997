package pki

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"time"

	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/files"
)

// LocalAuthority signs the certificates of names under localhost, for all of one user's clusters. A user may choose to trust it,
// so its certificate forbids every other name and every IP address: its key, if stolen, could pass for no other site.
type LocalAuthority struct {
	pair Pair
	// Path is the file that has the certificate alone.
	Path string
}

// OpenLocalAuthority reads the authority in a folder, and makes one if there is none.
func OpenLocalAuthority(ctx context.Context, dir string, now time.Time) (LocalAuthority, error) {
	unlock, err := files.Lock(ctx, filepath.Join(dir, "lock"), dir, nil)
	if err != nil {
		return LocalAuthority{}, err
	}
	defer unlock()
	keys := filepath.Join(dir, "keys.json")
	pair, err := files.ReadJSON[Pair](keys)
	if err == nil {
		_, err = pair.privateKey()
	}
	// The user may have installed the certificate, so a damaged key is not replaced in silence.
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return LocalAuthority{}, reason.KeysDamaged.New("The keys in {path} cannot be read", "path", keys).Because(err).
			WithFix("Delete that file. devk then makes a new authority, which you have to trust again.")
	}
	template := x509.Certificate{
		Subject: pkix.Name{CommonName: "devk, for names under localhost"}, IsCA: true, MaxPathLenZero: true,
		KeyUsage: x509.KeyUsageCertSign, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		PermittedDNSDomainsCritical: true, PermittedDNSDomains: []string{"localhost"},
		ExcludedIPRanges: []*net.IPNet{
			{IP: net.IPv4zero.To4(), Mask: net.CIDRMask(0, 32)}, {IP: net.IPv6zero, Mask: net.CIDRMask(0, 128)},
		},
	}
	if !pair.fits(template, now) {
		if pair, err = pair.reissue(template, nil, now); err != nil {
			return LocalAuthority{}, err
		}
	}
	authority := LocalAuthority{pair: pair, Path: filepath.Join(dir, "ca.crt")}
	return authority, errors.Join(files.WriteJSON(keys, pair, 0o600), files.Write(authority.Path, []byte(pair.Cert), 0o644))
}

// Issue makes a server's certificate for one name.
func (a LocalAuthority) Issue(name string, now time.Time) (*tls.Certificate, error) {
	template := server(name, nil)
	// A common name has at most 64 characters, and some clients hold one that looks like a host's name to the constraint.
	template.Subject = pkix.Name{Organization: []string{"devk"}}
	pair, err := Pair{}.reissue(template, &a.pair, now)
	if err != nil {
		return nil, err
	}
	certificate, err := pair.parse()
	if err != nil {
		return nil, fmt.Errorf("reading the certificate of %s: %w", name, err)
	}
	return &certificate, nil
}
