-- Each noun is a JSON document. The other columns repeat parts of it for queries.

CREATE TABLE projects (
  id       INTEGER PRIMARY KEY,
  slug     TEXT NOT NULL UNIQUE,
  document TEXT NOT NULL
) STRICT;

CREATE TABLE harnesses (
  name     TEXT PRIMARY KEY,
  document TEXT NOT NULL
) STRICT;

CREATE TABLE tokens (
  name     TEXT PRIMARY KEY,
  hash     TEXT NOT NULL UNIQUE,
  document TEXT NOT NULL
) STRICT;

CREATE TABLE settings (
  id       INTEGER PRIMARY KEY CHECK (id = 1),
  document TEXT NOT NULL
) STRICT;

-- Narrow, so that a filter with no index of its own still scans quickly.
CREATE TABLE quests (
  id         INTEGER PRIMARY KEY,
  project_id INTEGER NOT NULL REFERENCES projects,
  status     TEXT NOT NULL,
  waiting    TEXT NOT NULL,
  priority   INTEGER NOT NULL,
  risk_level TEXT NOT NULL,
  harness    TEXT NOT NULL,
  plan_id    INTEGER NOT NULL,
  updated_at INTEGER NOT NULL
) STRICT;
CREATE INDEX quests_by_status ON quests (status);
CREATE INDEX quests_by_priority ON quests (priority DESC);
CREATE INDEX quests_by_update ON quests (updated_at);
CREATE INDEX quests_by_plan ON quests (plan_id) WHERE plan_id != 0;
CREATE INDEX quests_waiting ON quests (waiting) WHERE waiting != '';

CREATE TABLE quest_documents (
  id       INTEGER PRIMARY KEY REFERENCES quests,
  summary  TEXT NOT NULL,
  document TEXT NOT NULL
) STRICT;

CREATE TABLE quest_keys (
  key          TEXT PRIMARY KEY,
  request_hash TEXT NOT NULL,
  quest_id     INTEGER NOT NULL REFERENCES quests
) STRICT, WITHOUT ROWID;

CREATE VIRTUAL TABLE quest_search USING fts4 (words, order=desc, matchinfo=fts3);

CREATE TABLE approvals (
  id          INTEGER PRIMARY KEY,
  quest_id    INTEGER NOT NULL REFERENCES quests,
  standing_at INTEGER NOT NULL,
  document    TEXT NOT NULL
) STRICT;
CREATE INDEX approvals_by_quest ON approvals (quest_id);
CREATE INDEX approvals_standing ON approvals (standing_at) WHERE standing_at != 0;

CREATE TABLE attempts (
  quest_id            INTEGER NOT NULL REFERENCES quests,
  number              INTEGER NOT NULL,
  dispatch_id         TEXT NOT NULL UNIQUE,
  supervised          INTEGER NOT NULL,
  project_id          INTEGER NOT NULL,
  model               TEXT NOT NULL,
  input_tokens        INTEGER NOT NULL,
  cached_input_tokens INTEGER NOT NULL,
  output_tokens       INTEGER NOT NULL,
  document            TEXT NOT NULL,
  PRIMARY KEY (quest_id, number)
) STRICT;
CREATE INDEX attempts_supervised ON attempts (quest_id) WHERE supervised;
CREATE INDEX attempts_usage ON attempts (project_id, model, input_tokens, cached_input_tokens, output_tokens)
  WHERE input_tokens > 0 OR output_tokens > 0;

CREATE TABLE reviews (
  quest_id INTEGER NOT NULL REFERENCES quests,
  attempt  INTEGER NOT NULL,
  document TEXT NOT NULL,
  PRIMARY KEY (quest_id, attempt)
) STRICT;

CREATE TABLE inbox_cursors (
  harness  TEXT PRIMARY KEY,
  document TEXT NOT NULL
) STRICT;

CREATE TABLE rejected_lines (
  id       INTEGER PRIMARY KEY,
  harness  TEXT NOT NULL,
  hash     TEXT NOT NULL,
  document TEXT NOT NULL,
  UNIQUE (harness, hash)
) STRICT;

-- Every decision and every event. Each hash covers the row and the hash before it.
CREATE TABLE audit (
  seq      INTEGER PRIMARY KEY,
  at       INTEGER NOT NULL,
  kind     TEXT NOT NULL,
  type     TEXT NOT NULL,
  title    TEXT NOT NULL,
  actor    TEXT NOT NULL,
  channel  TEXT NOT NULL,
  project  TEXT NOT NULL,
  quest_id INTEGER NOT NULL,
  attempt  INTEGER NOT NULL,
  status   TEXT NOT NULL,
  harness  TEXT NOT NULL,
  event_id TEXT NOT NULL,
  hash     BLOB NOT NULL,
  data     TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX audit_events ON audit (harness, event_id) WHERE event_id != '';
CREATE INDEX audit_by_quest ON audit (quest_id) WHERE quest_id != 0;

CREATE TRIGGER audit_is_never_changed BEFORE UPDATE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit is append-only'); END;
CREATE TRIGGER audit_is_never_removed BEFORE DELETE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit is append-only'); END;

CREATE TABLE audit_head (
  id        INTEGER PRIMARY KEY CHECK (id = 1),
  seq       INTEGER NOT NULL,
  hash      BLOB NOT NULL,
  signature BLOB NOT NULL
) STRICT;
