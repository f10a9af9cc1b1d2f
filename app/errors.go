package app

import (
	"errors"
	"fmt"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// Kind sorts refusals for the API, which gives each its HTTP status.
type Kind int

// The kinds of refusal.
const (
	Internal Kind = iota
	Invalid
	Unauthenticated
	Forbidden
	NotFound
	Conflict
	Stale
	Unavailable
	DiskFull
)

// Error is a refusal: nothing was changed, and the message names the cause.
type Error struct {
	Kind Kind
	protocol.Problem
}

func (e *Error) Error() string { return e.Message }

func refuse(kind Kind, code, format string, args ...any) *Error {
	return &Error{kind, protocol.Problem{Code: code, Message: fmt.Sprintf(format, args...)}}
}

func invalid(format string, args ...any) *Error { return refuse(Invalid, "invalid", format, args...) }

func (e *Error) fix(format string, args ...any) *Error {
	e.Remedy = fmt.Sprintf(format, args...)
	return e
}

// refusal gives a bridge job's Problem a kind, and leaves other errors alone.
func refusal(kind Kind, err error) error {
	if problem, ok := errors.AsType[*protocol.Problem](err); ok {
		return &Error{kind, *problem}
	}
	return err
}

// Explain returns what a person should be told of any error.
func Explain(err error) *Error {
	if known, ok := errors.AsType[*Error](refusal(Conflict, err)); ok {
		return known
	}
	switch {
	case store.IsFull(err):
		return refuse(DiskFull, "disk_full", "The disk is full.").fix("Free some space and try again.")
	case store.IsBusy(err):
		return refuse(Unavailable, "database_busy", "Another program keeps the database locked.").fix("Close that program and try again.")
	}
	return refuse(Internal, "internal", "%s", err).fix("Run `kaiwu doctor`.")
}
