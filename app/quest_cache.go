package app

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"

	"kaiwu/store"
)

const cachedQuestBytes = 1 << 20

// TaggedQuest is a Quest as JSON, with the ETag of that very text.
type TaggedQuest struct {
	Text []byte
	ETag string
}

// Tag encodes a Quest.
func (q *Quest) Tag() (TaggedQuest, error) {
	text, err := store.Encode(q)
	return TaggedQuest{text, ETag(text)}, err
}

// ETag names one state of an encoded Quest.
func ETag(encoded []byte) string {
	sum := sha256.Sum256(encoded)
	return fmt.Sprintf(`"%x"`, sum[:12])
}

// Matches reports whether an If-Match or If-None-Match header names this state.
func (t TaggedQuest) Matches(header string) bool { return matchesETag(header, t.ETag) }

func matchesETag(header, etag string) bool { return header == "*" || strings.Contains(header, etag) }

// questCache spares editors, which poll, the work of a Quest that has not
// changed. Any commit empties it, so nothing has to know what a Quest's answer
// depends on.
type questCache struct {
	mu      sync.Mutex
	commits uint64
	bytes   int
	quests  map[int64]TaggedQuest
}

// TaggedQuest returns one Quest, encoded.
func (a *App) TaggedQuest(id int64) (TaggedQuest, error) {
	commits := a.db.Commits()
	if tagged, found := a.cache.get(commits, id); found {
		return tagged, nil
	}
	quest, err := a.Quest(id)
	if err != nil {
		return TaggedQuest{}, err
	}
	tagged, err := quest.Tag()
	if err == nil {
		a.cache.put(commits, id, tagged)
	}
	return tagged, err
}

func (c *questCache) get(commits uint64, id int64) (TaggedQuest, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	tagged, found := c.quests[id]
	return tagged, found && c.commits == commits
}

func (c *questCache) put(commits uint64, id int64, tagged TaggedQuest) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.quests == nil || c.commits != commits || c.bytes > cachedQuestBytes {
		c.commits, c.bytes, c.quests = commits, 0, map[int64]TaggedQuest{}
	}
	c.quests[id] = tagged
	c.bytes += len(tagged.Text)
}
