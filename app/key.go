package app

import (
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

const maxKeyBytes = 2048

// secrets recognises every key that this data folder has met.
type secrets struct {
	learning sync.Mutex
	masker   atomic.Pointer[protocol.Masker]
}

// KeyState says where a harness's key would come from, and never what it is.
type KeyState struct {
	Source   string            `json:"source" enum:"keyring,environment,none"`
	Variable string            `json:"variable,omitempty"`
	Problem  *protocol.Problem `json:"problem,omitzero" doc:"Why there is no key."`
}

func keyringLocked(message string) *Error {
	return refuse(Unavailable, "keyring_locked", "%s", message).fix("Unlock your login keyring, and try again.")
}

func keyringMissing(cause error) *Error {
	return refuse(Unavailable, "keyring_missing", "No keyring can be reached: %s.", strings.TrimSuffix(cause.Error(), ".")).
		fix("Start one, such as gnome-keyring, or set the harness's key variable (DEEPSEEK_API_KEY for dsh) where KAIWU starts. KAIWU never keeps a key in a file.")
}

// findKey returns a harness's key: the keyring's, else its usual variable's.
func (a *App) findKey(h *harness) (string, KeyState) {
	key, err := readKeyring(h.Harness)
	state := KeyState{Source: "keyring"}
	for _, variable := range h.KeyVariables {
		if key == "" {
			key, state = strings.TrimSpace(os.Getenv(variable)), KeyState{Source: "environment", Variable: variable}
		}
	}
	if key != "" {
		// A key that could not be masked is not used.
		if err = a.learn(key); err == nil {
			return key, state
		}
	}
	if err == nil {
		err = refuse(Unavailable, string(protocol.ReasonKeyMissing), "No key is stored for %s.", h.Harness).
			fix("Run `kaiwu key set %s`.", h.Harness)
	}
	return "", KeyState{Source: "none", Problem: &Explain(err).Problem}
}

// SetKey puts a harness's key in the OS keyring.
func (a *App) SetKey(by Caller, name, key string) error {
	h, err := a.catalog.Load().harness(name)
	if err != nil {
		return err
	}
	key = strings.TrimSpace(strings.TrimPrefix(key, "\ufeff"))
	switch {
	case h.outside():
		return invalid("%s is served by an outside bridge, which holds its own key.", name)
	case key == "" || len(key) > maxKeyBytes:
		return invalid("key: it must have from 1 to %d characters.", maxKeyBytes)
	case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"'\`, r) }):
		return invalid("key: it holds a space, a quote or a character that is not ASCII.").fix("Paste the key alone.")
	}
	if err := writeKeyring(name, key); err != nil {
		return err
	}
	if err := a.learn(key); err != nil {
		return err
	}
	return a.recordKey(by, "key.set", name)
}

// RemoveKey takes a harness's key out of the OS keyring. It stays masked.
func (a *App) RemoveKey(by Caller, name string) error {
	// The key of a harness that was removed may still be there.
	if _, err := a.catalog.Load().harness(name); err != nil {
		if left, _ := readKeyring(name); left == "" {
			return err
		}
	}
	if err := deleteFromKeyring(name); err != nil {
		return err
	}
	return a.recordKey(by, "key.removed", name)
}

func (a *App) recordKey(by Caller, what, name string) error {
	return a.db.Write(func(tx *store.Tx) error {
		return a.record(tx, store.Entry{Type: what, Title: name, Harness: name, Actor: by.Actor}, nil)
	})
}

func (a *App) loadSecrets() error {
	masker, err := protocol.LoadMasker(a.Home)
	if err != nil {
		return err
	}
	a.secrets.masker.Store(&masker)
	for _, preset := range a.Presets {
		for _, variable := range preset.KeyVariables {
			if err := a.learn(strings.TrimSpace(os.Getenv(variable))); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *App) learn(key string) error {
	a.secrets.learning.Lock()
	defer a.secrets.learning.Unlock()
	wider := a.masker().With(key)
	if len(wider) == len(a.masker()) {
		return nil
	}
	text, err := store.Encode(wider)
	if err != nil {
		return err
	}
	if err := writeDurably(a.Home, a.Home.Fingerprints(), text); err != nil {
		return err
	}
	a.secrets.masker.Store(&wider)
	return nil
}

func (a *App) masker() protocol.Masker { return *a.secrets.masker.Load() }

// Mask replaces stored keys and tokens in text that is about to leave.
func (a *App) Mask(text string) string { return a.masker().MaskString(text) }

func (a *App) refuseSecrets(encoded []byte) error {
	if a.masker().Contains(encoded) {
		return refuse(Invalid, "contains_secret", "The text holds a stored key or a KAIWU token, which must not enter the record or reach an agent.").
			fix("Take it out. A harness gets its key from the keyring.")
	}
	return nil
}
