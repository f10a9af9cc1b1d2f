package window

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"

	"kaiwu/api"
	"kaiwu/api/client"
	"kaiwu/app"
	"kaiwu/store"
)

// gathering lets a plan's or a script's many Quests make one notification.
const gathering = time.Second

// notification has others' text in its title only: a body may be read as markup.
type notification struct {
	questID     int64
	title, body string
}

// follow acts on the event stream until ctx ends. Coming back to the stream is
// also what takes the data folder over from a host that has gone.
func follow(ctx context.Context, person *client.Client, native desktop) {
	waiting := &attention{known: map[int64]string{}, fresh: map[int64]string{}}
	announce := func() {
		if news := waiting.take(); len(news) > 0 && ctx.Err() == nil {
			if err := native.notify(compose(ctx, person, news)); err != nil {
				slog.Warn("no notification was shown", "error", err)
			}
		}
	}
	for ; ctx.Err() == nil; time.Sleep(time.Second) {
		for event := range person.Events(ctx) {
			var request app.ShowRequest
			var entry store.Entry
			switch {
			case event.Type == app.NoticeShow && json.Unmarshal(event.Data, &request) == nil:
				go native.show(request.QuestID)
			case event.Type == api.EventChange && json.Unmarshal(event.Data, &entry) == nil && waiting.note(entry):
				time.AfterFunc(gathering, announce)
			}
		}
	}
}

// attention holds the status of Quests that need the person.
type attention struct {
	mu sync.Mutex
	// fresh are those of known that the person has not been told of.
	known, fresh map[int64]string
}

// note reports whether the entry is the first news since the last take.
func (a *attention) note(entry store.Entry) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if entry.QuestID == 0 || entry.Status == "" || entry.Status == a.known[entry.QuestID] {
		return false
	}
	delete(a.known, entry.QuestID)
	delete(a.fresh, entry.QuestID)
	if _, needed := english.needs[entry.Status]; !needed {
		return false
	}
	a.known[entry.QuestID] = entry.Status
	// What the person did is no news to them.
	if slices.Contains([]string{app.ChannelWindow, app.ChannelBrowser, app.ChannelTerminal}, entry.Actor.Channel) {
		return false
	}
	a.fresh[entry.QuestID] = entry.Status
	return len(a.fresh) == 1
}

func (a *attention) take() map[int64]string {
	a.mu.Lock()
	defer a.mu.Unlock()
	news := a.fresh
	a.fresh = map[int64]string{}
	return news
}

func compose(ctx context.Context, person *client.Client, news map[int64]string) notification {
	say := wordsFor(ctx, person)
	note := notification{title: "KAIWU", body: fmt.Sprintf(say.several, len(news))}
	if len(news) > 1 {
		return note
	}
	for id, status := range news {
		note.questID, note.body = id, fmt.Sprintf(say.needs[status], id)
	}
	var quest app.Quest
	if person.Get(ctx, fmt.Sprint("/v1/quests/", note.questID), &quest) == nil {
		note.title = strings.Map(func(r rune) rune {
			if !unicode.IsGraphic(r) {
				return ' '
			}
			return r
		}, quest.Title)
	}
	return note
}
