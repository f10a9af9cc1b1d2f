// Package e2e tests the built program from outside. Only the model is
// scripted: harness, sandbox, git, SQLite and keyring are real.
package e2e
