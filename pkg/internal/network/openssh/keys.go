package openssh

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/crypto/ssh"

	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/files"
)

// EnsureKey reads the private key in a file, and makes one if there is none. The public key is as in an authorized_keys file.
func EnsureKey(path string) (private, public []byte, err error) {
	private, err = os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if private, public, err = NewKey(); err != nil {
			return nil, nil, err
		}
		return private, public, files.Write(path, private, 0o600)
	}
	var signer ssh.Signer
	if err == nil {
		signer, err = ssh.ParsePrivateKey(private)
	}
	if err != nil {
		return nil, nil, reason.SSHLogin.New("The SSH key {path} cannot be read", "path", path).Because(err)
	}
	return private, ssh.MarshalAuthorizedKey(signer.PublicKey()), nil
}

// NewKey makes a key, in the forms of EnsureKey.
func NewKey() (private, public []byte, err error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, nil, fmt.Errorf("making an SSH key: %w", err)
	}
	block, encodeErr := ssh.MarshalPrivateKey(key, "devk")
	shown, err := ssh.NewPublicKey(key.Public())
	if err := errors.Join(encodeErr, err); err != nil {
		return nil, nil, fmt.Errorf("encoding an SSH key: %w", err)
	}
	return pem.EncodeToMemory(block), ssh.MarshalAuthorizedKey(shown), nil
}
