package store

import (
	"database/sql"
	"time"

	"github.com/go-json-experiment/json"
)

// Token is a named credential. Only the hash of its secret is kept.
type Token struct {
	Name      string    `json:"name"`
	Scope     string    `json:"scope" enum:"read,propose,operate"`
	Owner     string    `json:"owner" doc:"The person who made it, in whose name it acts."`
	Browser   bool      `json:"browser" doc:"It came from a sign-in link."`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	Hash      string    `json:"-"`
}

// Tokens returns the tokens that have not been revoked, by name.
func (r Reader) Tokens() ([]Token, error) {
	scan := func(row *sql.Rows) (token Token, err error) {
		var text sql.RawBytes
		if err := row.Scan(&token.Hash, &text); err != nil {
			return token, err
		}
		err = json.Unmarshal(text, &token)
		return token, err
	}
	return list(r, scan, `SELECT hash, document FROM tokens ORDER BY name`)
}

// CreateToken stores a token whose name is free.
func (tx *Tx) CreateToken(token Token) error {
	return tx.exec(`INSERT INTO tokens VALUES (?, ?, ?)`, token.Name, token.Hash, document{token})
}

// DeleteToken revokes a token.
func (tx *Tx) DeleteToken(name string) error {
	return tx.exec(`DELETE FROM tokens WHERE name = ?`, name)
}
