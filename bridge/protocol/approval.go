package protocol

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Approval is approval.json: the proof that a person approved one dispatch.
type Approval struct {
	Schema      string    `json:"schema"`
	DispatchID  string    `json:"dispatch_id"`
	ApprovalID  int64     `json:"approval_id"`
	Approver    Actor     `json:"approver"`
	ApprovedAt  time.Time `json:"approved_at"`
	Digest      string    `json:"digest"`
	QuestSHA256 string    `json:"quest_sha256"`
	Terms       Terms     `json:"terms"`
	Run         Run       `json:"run"`
}

// Actor is who did something, and through what.
type Actor struct {
	Name    string `json:"name"`
	Channel string `json:"channel" doc:"window, browser, terminal, cli, mcp, token:NAME, standing, bridge or system."`
}

// Run is what sets one attempt apart from the others of its approval.
type Run struct {
	Target     Target `json:"target"`
	BaseCommit string `json:"base_commit"`
	// Stack holds prerequisites' results that BaseCommit lacks. They become
	// part of the base, so they stay out of the diff.
	Stack []Layer `json:"stack,omitempty"`
	// Resume is an earlier attempt's result to continue from. Like uncommitted
	// work, which it already contains, it is part of the diff.
	Resume      *Layer `json:"resume,omitempty"`
	Feedback    string `json:"feedback,omitempty"`
	TokenBudget int64  `json:"token_budget"`
}

// Hash returns the SHA-256 of data in hexadecimal.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Sign returns document as JSON with one more member, "signature": Ed25519
// over the RFC 8785 form of the others.
func Sign(document any, key ed25519.PrivateKey) ([]byte, error) {
	text, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	canonical := jsontext.Value(text)
	if err := canonical.Canonicalize(); err != nil {
		return nil, err
	}
	return json.Marshal(signed{Members: canonical, Signature: ed25519.Sign(key, canonical)}, jsontext.WithIndent("  "))
}

type signed struct {
	Members   jsontext.Value `json:",embed"`
	Signature []byte         `json:"signature"`
}

// Verify checks the signature that Sign made, and only then fills document.
func Verify(text []byte, key ed25519.PublicKey, document any) error {
	var file signed
	if err := json.Unmarshal(text, &file); err != nil {
		return fmt.Errorf("not a signed JSON file: %w", err)
	}
	if file.Members.Canonicalize() != nil || !ed25519.Verify(key, file.Members, file.Signature) {
		return errors.New("the signature is not this KAIWU's, or the file changed after it was signed")
	}
	return json.Unmarshal(file.Members, document)
}

// VerifyDispatch accepts the two files of a dispatch only if key signed this
// very envelope for this very dispatch id.
func VerifyDispatch(dispatchID string, quest, approval []byte, key ed25519.PublicKey) (*Envelope, *Approval, error) {
	envelope, err := ParseEnvelope(quest)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", QuestFile, err)
	}
	var proof Approval
	if err := Verify(approval, key, &proof); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", ApprovalFile, err)
	}
	switch {
	case proof.Schema != ApprovalSchema:
		return nil, nil, fmt.Errorf("%s is not a %s", ApprovalFile, ApprovalSchema)
	case proof.QuestSHA256 != Hash(quest):
		return nil, nil, fmt.Errorf("%s changed after it was approved", QuestFile)
	case proof.DispatchID != dispatchID || envelope.ID != dispatchID:
		return nil, nil, fmt.Errorf("the approval is for dispatch %s, not for %s", proof.DispatchID, dispatchID)
	}
	return envelope, &proof, nil
}

// FormatPublicKey is the form of signing.pub and of KAIWU_PUBLIC_KEY.
func FormatPublicKey(key ed25519.PublicKey) string {
	return base64.StdEncoding.EncodeToString(key)
}

// ParsePublicKey reads what FormatPublicKey wrote.
func ParsePublicKey(text string) (ed25519.PublicKey, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil || len(key) != ed25519.PublicKeySize {
		return nil, errors.New("not an Ed25519 public key in base64")
	}
	return key, nil
}
