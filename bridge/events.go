package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"kaiwu/bridge/protocol"
)

const (
	maxNameBytes    = 512
	maxMessageBytes = 16 << 10
)

// reporter writes one dispatch's events.
type reporter struct {
	home                protocol.Home
	harness, dispatchID string
	// title and project are empty until the envelope has proved itself.
	title, project string

	mutex       sync.Mutex
	masker      protocol.Masker
	phase       string
	usage, sent protocol.Usage
	sentAt      time.Time
	count       int
}

// send masks and appends an event. Its name makes its id.
func (r *reporter) send(name, kind, status string, payload protocol.Payload) error {
	masked := func(text protocol.Text, limit int) protocol.Text {
		return protocol.Text(clip(r.masker, string(text), limit))
	}
	if payload.RefusedDispatchID == "" {
		payload.DispatchID = masked(protocol.Text(r.dispatchID), maxNameBytes)
	}
	payload.SessionID = masked(payload.SessionID, maxNameBytes)
	payload.Result = masked(payload.Result, protocol.MaxAnswerBytes)
	payload.Error = masked(payload.Error, maxMessageBytes)
	payload.Remedy = clip(r.masker, payload.Remedy, maxMessageBytes)
	payload.HarnessVersion = clip(r.masker, payload.HarnessVersion, maxNameBytes)
	payload.Notes, payload.Checks = slices.Clone(payload.Notes), slices.Clone(payload.Checks)
	for i, note := range payload.Notes {
		payload.Notes[i].Message = clip(r.masker, note.Message, maxMessageBytes)
	}
	for i, check := range payload.Checks {
		payload.Checks[i].Command = clip(r.masker, check.Command, maxMessageBytes)
	}
	for i, host := range payload.RefusedHosts {
		payload.RefusedHosts[i] = r.masker.MaskString(host)
	}
	return protocol.AppendEvent(r.home.Inbox(r.harness), protocol.Event{
		ID: r.harness + "-" + name, Type: kind, Status: status,
		Title: r.masker.MaskString(cmp.Or(r.title, "A dispatch was refused")), ProjectSlug: r.project,
		OccurredAt: time.Now().UTC(), Payload: payload,
	})
}

// hide adds a secret to those that are masked, and returns them all.
func (r *reporter) hide(secret string) protocol.Masker {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.masker = r.masker.With(secret)
	return r.masker
}

// enter reports a new phase.
func (r *reporter) enter(phase string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.phase != phase {
		r.phase = phase
		r.sendProgress()
	}
}

func (r *reporter) spend(usage protocol.Usage) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.usage = usage
}

// tick reports new usage, at most once a second.
func (r *reporter) tick() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.usage != r.sent && time.Since(r.sentAt) >= time.Second {
		r.sendProgress()
	}
}

// sendProgress may fail unheard: the final event says all of it again.
func (r *reporter) sendProgress() {
	r.count, r.sent, r.sentAt = r.count+1, r.usage, time.Now()
	_ = r.send(fmt.Sprintf("%s-progress-%d", r.dispatchID, r.count), protocol.EventProgress, protocol.StatusRunning,
		protocol.Payload{Evidence: protocol.Evidence{Phase: r.phase, Usage: r.usage}})
}

// blame puts a failure in a payload.
func (r *reporter) blame(payload *protocol.Payload, failure *protocol.Failure) {
	payload.Error, payload.Reason = protocol.Text(failure.Message), failure.Reason
	payload.Remedy = cmp.Or(failure.Remedy, failure.Reason.Remedy(r.harness))
}

// verdict is how a failure reads to someone who ran the bridge by hand, with
// whatever went wrong in reporting it.
func (r *reporter) verdict(payload protocol.Payload, reporting error) error {
	cause := fmt.Errorf("%s: %s", payload.Reason, clip(r.masker, protocol.Printable(string(payload.Error)), maxMessageBytes))
	return &protocol.Problem{Code: string(payload.Reason), Message: errors.Join(cause, reporting).Error(), Remedy: payload.Remedy}
}
