package app

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/google/renameio/v2"

	"kaiwu/bridge/protocol"
)

// PublicKey checks this data folder's approvals and audit.
func (a *App) PublicKey() ed25519.PublicKey { return publicKey(a.key) }

func publicKey(key ed25519.PrivateKey) ed25519.PublicKey {
	return ed25519.PublicKey(key[ed25519.SeedSize:])
}

func loadSigningKey(home protocol.Home) (ed25519.PrivateKey, error) {
	text, err := os.ReadFile(home.SigningKey())
	if errors.Is(err, fs.ErrNotExist) {
		text, err = createSigningKey(home)
	}
	if err != nil {
		return nil, err
	}
	key, err := parseSigningKey(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; restore it from a backup", home.SigningKey(), err)
	}
	public := protocol.FormatPublicKey(publicKey(key)) + "\n"
	if stored, _ := os.ReadFile(home.PublicKey()); string(stored) == public {
		return key, nil
	}
	return key, writeDurably(home, home.PublicKey(), []byte(public))
}

func createSigningKey(home protocol.Home) ([]byte, error) {
	if protocol.Exists(home.Database()) {
		return nil, fmt.Errorf("%s is missing, and a new key could not vouch for the record; restore it from a backup", home.SigningKey())
	}
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	encoded, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	text := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded})
	return text, writeDurably(home, home.SigningKey(), text)
}

func parseSigningKey(text []byte) (ed25519.PrivateKey, error) {
	if block, _ := pem.Decode(text); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, ok := parsed.(ed25519.PrivateKey); ok {
			return key, nil
		}
	}
	return nil, errors.New("not an Ed25519 key")
}

// writeDurably replaces a file that lies directly in the data folder.
func writeDurably(home protocol.Home, path string, content []byte) error {
	if err := renameio.WriteFile(path, content, 0o600, renameio.WithTempDir(home.Path())); err != nil {
		return err
	}
	return protocol.Flush(home.Path())
}
