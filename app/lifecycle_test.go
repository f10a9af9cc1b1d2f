package app_test

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/internal/rig"
)

// The same few cases run every time. -rapid.seed and -rapid.checks try others.
func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "20", "rapid.nofailfile": "true"} {
		_ = flag.Set(name, value)
	}
}

// lifecycle is the design's lifecycle in its plainest form, beside a real Quest.
type lifecycle struct {
	rig     *rig.Rig
	outside *rig.Outside
	clock   *rig.Clock
	id      int64

	draft, scheduled bool
	decision         string
	superseded       string // The decision before the latest approval.
	attempts         []string
	edits            int
}

func (m *lifecycle) status() string {
	switch {
	case m.decision != "":
		return m.decision
	case m.scheduled:
		return app.StatusApproved
	case len(m.attempts) == 0 && m.draft:
		return app.StatusDraft
	case len(m.attempts) == 0:
		return app.StatusAwaitingApproval
	case m.attempts[len(m.attempts)-1] == protocol.StatusCompleted:
		return app.StatusAwaitingConfirmation
	}
	return m.attempts[len(m.attempts)-1]
}

func (m *lifecycle) is(statuses ...string) bool { return slices.Contains(statuses, m.status()) }

// try makes a request, which must succeed exactly if the model allows it.
func (m *lifecycle) try(t *rapid.T, allowed bool, method, action string, body rig.Fields) bool {
	// A refusal changes nothing, so most are passed over for steps that lead on.
	if !allowed && rapid.IntRange(0, 2).Draw(t, "insist") != 2 {
		return false
	}
	err := m.rig.Call(method, rig.QuestPath(m.id, action), body, nil)
	require.Equal(t, allowed, err == nil, "%s %s of a Quest that is %s: %v", method, action, m.status(), err)
	return allowed
}

func (m *lifecycle) grant(t *rapid.T, action string, allowed bool) {
	body, when := rig.Fields{"digest": m.rig.Quest(m.id).Digest}, rapid.SampledFrom([]string{"now", "now", "later", "unread"}).Draw(t, "when")
	switch when {
	case "later":
		body["start_at"] = m.clock.Now().Add(time.Hour)
	case "unread":
		body["digest"], allowed = protocol.Hash(nil), false
	}
	if !m.try(t, allowed, "POST", action, body) {
		return
	}
	if m.superseded, m.decision, m.draft, m.scheduled = m.decision, "", false, when == "later"; !m.scheduled {
		m.attempts = append(m.attempts, protocol.StatusQueued)
	}
}

func (m *lifecycle) unschedule() {
	if m.scheduled {
		m.scheduled, m.decision = false, m.superseded
	}
}

func (m *lifecycle) move(attempt int, status string) {
	if m.attempts[attempt] == protocol.StatusQueued || m.attempts[attempt] == protocol.StatusRunning {
		m.attempts[attempt] = status
	}
}

func (m *lifecycle) actions() map[string]func(*rapid.T) {
	resting := []string{app.StatusAwaitingConfirmation, app.StatusFailed, app.StatusRejected, app.StatusCancelled}
	actions := map[string]func(*rapid.T){
		"approve": func(t *rapid.T) { m.grant(t, "/approve", m.is(app.StatusAwaitingApproval)) },
		"retry":   func(t *rapid.T) { m.grant(t, "/retry", m.is(resting...)) },
		"edit": func(t *rapid.T) {
			m.edits++
			if m.try(t, !m.is(app.StatusQueued, app.StatusRunning, app.StatusCompleted), "PATCH", "", rig.Fields{"goal": fmt.Sprint("Goal ", m.edits), "draft": false}) {
				m.draft = false
				m.unschedule()
			}
		},
		"withdraw": func(t *rapid.T) {
			if m.try(t, m.is(app.StatusApproved), "POST", "/withdraw", nil) {
				m.unschedule()
			}
		},
		"reject": func(t *rapid.T) {
			if m.try(t, m.is(app.StatusDraft, app.StatusAwaitingApproval, app.StatusAwaitingConfirmation, app.StatusFailed), "POST", "/reject", rig.Fields{}) {
				m.decision = app.StatusRejected
			}
		},
		"cancel": func(t *rapid.T) {
			if m.try(t, !m.is(app.StatusAwaitingConfirmation, app.StatusCompleted, app.StatusRejected, app.StatusCancelled), "POST", "/cancel", rig.Fields{}) {
				m.decision, m.scheduled = app.StatusCancelled, false
				for i := range m.attempts {
					m.move(i, protocol.StatusCancelled)
				}
			}
		},
		"accept": func(t *rapid.T) {
			i := max(0, len(m.attempts)-rapid.IntRange(1, 2).Draw(t, "back"))
			allowed := m.is(app.StatusAwaitingConfirmation, app.StatusFailed) && m.attempts[i] == protocol.StatusCompleted
			if m.try(t, allowed, "POST", "/accept", rig.Fields{"attempt": i + 1}) {
				m.decision = app.StatusCompleted
			}
		},
		"event":  m.event,
		"replay": func(*rapid.T) { m.rig.Must("POST", "/v1/harnesses/outside/sync?replay=true", nil, nil) },
		"restart two hours later": func(*rapid.T) {
			m.rig.Stop()
			m.clock.Advance(2 * time.Hour)
			if m.rig.Serve(); m.scheduled {
				m.scheduled, m.attempts = false, append(m.attempts, protocol.StatusQueued)
				m.rig.Await(m.id, app.StatusQueued)
			}
		},
	}
	// Chance alone would seldom get a Quest to its end.
	onward := map[string]string{
		app.StatusDraft: "edit", app.StatusAwaitingApproval: "approve", app.StatusApproved: "restart two hours later",
		app.StatusQueued: "event", app.StatusRunning: "event", app.StatusAwaitingConfirmation: "accept",
	}
	for _, name := range []string{"advance", "go on", "proceed"} {
		actions[name] = func(t *rapid.T) { actions[cmp.Or(onward[m.status()], "retry")](t) }
	}
	return actions
}

func (m *lifecycle) event(t *rapid.T) {
	if len(m.attempts) == 0 {
		return
	}
	i := max(0, len(m.attempts)-rapid.SampledFrom([]int{1, 1, 2, 3}).Draw(t, "back"))
	what := rapid.SampledFrom([]string{"completed", "started", "failed", "progress", "cancelled"}).Draw(t, "what")
	m.outside.Send(rig.Line(m.rig.Quest(m.id).Attempts[i].DispatchID, what))
	if what == "started" || what == "progress" {
		what = protocol.StatusRunning
	}
	m.move(i, what)
}

func (m *lifecycle) check(t *rapid.T) {
	quest := m.rig.Quest(m.id)
	require.Equal(t, m.status(), quest.Status)
	require.Len(t, quest.Attempts, len(m.attempts))
	for i, attempt := range quest.Attempts {
		require.Equal(t, m.attempts[i], attempt.Status)
		require.True(t, i == 0 || attempt.ApprovalID > quest.Attempts[i-1].ApprovalID, "each attempt has its own approval")
	}
}

func TestAQuestFollowsTheModelOfItsLifecycle(t *testing.T) {
	t.Parallel()
	clock := new(rig.Clock)
	r := rig.InProcess(t, clock.Now)
	outside := r.AddOutside("outside")
	reached := map[string]bool{}
	rapid.Check(t, func(t *rapid.T) {
		m := &lifecycle{rig: r, outside: outside, clock: clock, draft: rapid.Bool().Draw(t, "draft")}
		m.id = r.Create("Do it", rig.Fields{"harness": outside.Name, "draft": m.draft}).ID
		actions := m.actions()
		actions[""] = func(t *rapid.T) { m.check(t); reached[m.status()] = true }
		t.Repeat(actions)
		require.Nil(t, r.Verdict().Fault)
	})
	require.Len(t, reached, len(app.Statuses), "the cases must reach every status")
}
