package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"kaiwu/api"
	"kaiwu/api/client"
	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/internal/rig"
	"kaiwu/internal/testkit"
)

// person works on a repository of their own, and holds KAIWU to all that it has told them.
type person struct {
	*storm
	random        *rand.Rand
	project, repo string
	// quest is the last answer.
	quest *app.Quest
}

func (p *person) chance(of float64) bool { return p.random.Float64() < of }

// send repeats a request until the app answers. A refusal is nil, and allowed
// only if an earlier try may have had its effect, or the caller expects one.
func (p *person) send(step string, request client.Request, mayRefuse bool) (answer *app.Quest) {
	tries := 0
	p.Eventually("an answer to "+request.Path, func() bool {
		began := time.Now()
		answer = new(app.Quest)
		err := p.Client.Do(context.Background(), request, answer)
		problem, refused := errors.AsType[*api.ProblemDetails](err)
		if tries++; err == nil {
			p.took(step, began)
			p.learn(answer)
		} else if refused && problem.Status < http.StatusInternalServerError {
			require.True(p.T, problem.Status == http.StatusConflict && (mayRefuse || tries > 1), "%s: %v", request.Path, err)
			answer = nil
			return true
		} else if step == "accept" {
			// Asking again would finish a delivery that KAIWU must finish by itself.
			answer = nil
			return true
		}
		return err == nil
	})
	return answer
}

// learn checks that nothing which an earlier answer acknowledged is lost.
func (p *person) learn(now *app.Quest) {
	if before := p.quest; before != nil {
		require.GreaterOrEqual(p.T, len(now.Attempts), len(before.Attempts), "Quest %d lost an attempt", now.ID)
		require.False(p.T, before.Approval != nil && now.Status == app.StatusAwaitingApproval, "Quest %d lost its approval", now.ID)
		for i, attempt := range before.Attempts {
			require.Equal(p.T, attempt.Dispatch, now.Attempts[i].Dispatch)
			if !attempt.Active() {
				require.Equal(p.T, attempt.Outcome, now.Attempts[i].Outcome, "an attempt of Quest %d changed after its end", now.ID)
			}
		}
		if before.Status == app.StatusCompleted || before.Status == app.StatusCancelled {
			require.Equal(p.T, before.Status, now.Status)
			require.Len(p.T, now.Attempts, len(before.Attempts), "Quest %d was revived", now.ID)
		}
	}
	p.quest = now
}

// act posts an action, and mostly has the app killed part of the way through it.
func (p *person) act(action string, body rig.Fields, mayRefuse bool) *app.Quest {
	if fraction := 1.2 * p.random.Float64(); p.chance(0.6) {
		p.partWay(action, fraction, func() { p.killApp(action) })
	}
	return p.send(action, client.Request{Method: "POST", Path: rig.QuestPath(p.quest.ID, "/"+action), Body: body}, mayRefuse)
}

func (p *person) await(what string, done func(*app.Quest) bool) {
	p.Eventually(fmt.Sprintf("Quest %d %s", p.quest.ID, what), func() bool {
		if done(p.send("read", client.Request{Method: "GET", Path: rig.QuestPath(p.quest.ID, "")}, false)) {
			return true
		}
		time.Sleep(75 * time.Millisecond)
		return false
	})
}

func isAtRest(quest *app.Quest) bool {
	return quest.Waiting == nil && !slices.ContainsFunc(quest.Attempts, func(attempt app.Attempt) bool { return attempt.Active() })
}

func (p *person) seeAQuestThrough(round int) {
	// The sleep outlasts the test, unless it ends with its sandbox.
	script := fmt.Sprintf("!run (setsid sleep 86400 &>/dev/null &); echo %d >> shared.txt; mkdir -p many; for i in {1..30}; do echo %[1]d > many/$i-%d; done", round, round%3)
	check := "test -s shared.txt"
	if p.chance(0.15) {
		check = "false"
	}
	if fraction := p.random.Float64(); p.chance(0.25) {
		p.partWay("create", fraction, func() { p.killApp("create") })
	}
	p.quest = nil
	p.send("create", client.Request{
		Method: "POST", Path: "/v1/quests", Header: http.Header{"Idempotency-Key": {fmt.Sprint(p.project, round)}},
		Body: rig.Draft(script, rig.Fields{"project": p.project, "checks": []string{check}}),
	}, false)

	p.runOnce("approve")
	if p.quest.Status == app.StatusFailed && p.chance(0.5) {
		p.runOnce("retry")
	}
	if p.quest.Status == app.StatusAwaitingConfirmation {
		p.accept()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.quests = append(p.quests, p.quest)
}

func (p *person) runOnce(action string) {
	head, attempts, began := testkit.Git(p.T, p.repo, "rev-parse", "HEAD"), len(p.quest.Attempts), time.Now()
	fate, fraction, choice := p.random.Float64(), p.random.Float64(), p.random.Float64()
	p.act(action, rig.Fields{"digest": p.quest.Digest, "repair_rounds": 1}, false)
	p.await("to be dispatched", func(quest *app.Quest) bool { return len(quest.Attempts) > attempts })
	switch dispatchID := p.quest.Attempts[attempts].DispatchID; {
	case fate < 0.2:
		p.partWay("attempt", fraction, func() { p.killUnder("bridge", dispatchID, 0) })
	case fate < 0.45:
		p.partWay("attempt", fraction, func() { p.killUnder("harness", dispatchID, choice) })
	case fate < 0.63:
		time.Sleep(time.Duration(fraction * float64(p.span("attempt"))))
		if choice < 0.3 {
			p.partWay("cancel", choice, func() { p.killUnder("bridge", dispatchID, 0) })
		}
		if p.act("cancel", rig.Fields{}, true) != nil {
			p.await("to be cancelled", func(quest *app.Quest) bool { return quest.Status == app.StatusCancelled })
		}
	}
	p.await("to come to rest", isAtRest)
	if len(p.quest.Attempts) == attempts+1 && p.quest.Status == app.StatusAwaitingConfirmation {
		p.took("attempt", began)
	}
	p.requireCheckout(head)
}

func (p *person) accept() {
	head, deliver := testkit.Git(p.T, p.repo, "rev-parse", "HEAD"), protocol.DeliverMerge
	if p.chance(0.2) {
		deliver = protocol.DeliverBranch
	}
	attempt := p.quest.Attempts[slices.IndexFunc(p.quest.Attempts, func(at app.Attempt) bool { return at.Status == protocol.StatusCompleted })]
	for tries := 0; p.quest.Status != app.StatusCompleted; tries++ {
		require.Less(p.T, tries, 30, "Quest %d cannot be accepted", p.quest.ID)
		p.requireCheckout(head)
		for range 3 {
			victim, fraction, choice := "delivery", p.random.Float64(), 0.0
			if p.chance(0.6) {
				victim, choice = "delivery's git", p.random.Float64()
			}
			p.partWay("accept", fraction, func() { p.killUnder(victim, "bridge "+protocol.Deliver.Name, choice) })
		}
		// A job may refuse when a child of its git was killed, and then nothing may have changed.
		p.act("accept", rig.Fields{"attempt": attempt.Number, "deliver": deliver, "accept_failed_checks": true}, true)
		p.await("to be delivered or not", isAtRest)
	}
	if delivery := p.quest.Decision.Delivery; attempt.Change.Files > 0 {
		require.Equal(p.T, delivery.Commit+"\n"+head+"\n"+attempt.Change.Tree,
			testkit.Git(p.T, p.repo, "rev-parse", delivery.Branch, delivery.Commit+"^", delivery.Commit+"^{tree}"), "one commit holds the whole result")
		if deliver == protocol.DeliverMerge {
			head = delivery.Commit
		}
	}
	p.requireCheckout(head)
}

func (p *person) requireCheckout(commit string) {
	require.Equal(p.T, commit, testkit.Git(p.T, p.repo, "rev-parse", "HEAD"), "Quest %d", p.quest.ID)
	require.Empty(p.T, testkit.Git(p.T, p.repo, "--no-optional-locks", "status", "--porcelain"), "Quest %d", p.quest.ID)
	for _, pattern := range []string{"*.lock", "refs/heads/*.lock", "refs/heads/*/*.lock"} {
		locks, _ := filepath.Glob(filepath.Join(p.repo, ".git", pattern))
		require.Empty(p.T, locks, "Quest %d", p.quest.ID)
	}
}
