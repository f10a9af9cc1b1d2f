// Package store keeps KAIWU's record in SQLite. One process opens it at a
// time; in it there is one writer and a pool of readers that never wait.
package store

import (
	"crypto/ed25519"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	_ "github.com/mattn/go-sqlite3" // The driver.
)

// ErrNotFound means that no row has the given key.
var ErrNotFound = errors.New("not found")

// DB is an open database. Its own queries see what has been committed.
type DB struct {
	Reader
	writer  *sql.DB
	readers *sql.DB
	key     ed25519.PrivateKey

	writing sync.Mutex
	head    Head
	commits atomic.Uint64
	// OnCommit hears of each transaction's audit entries, in order, once they
	// are durable. Set it before the first Write.
	OnCommit func([]Entry)
}

// Reader has the queries, which work the same on a DB and in a Tx.
//
// SQLite compiles a statement again at each call if a bare ? could decide
// whether a partial index applies. Those places say +? instead.
type Reader struct {
	sql interface {
		Query(query string, args ...any) (*sql.Rows, error)
		QueryRow(query string, args ...any) *sql.Row
	}
}

// Tx is the one open write transaction.
type Tx struct {
	Reader
	tx        *sql.Tx
	head      Head
	entries   []Entry
	committed []func()
}

// Open opens or creates the database at path and brings it to this version's
// format. key signs the audit chain.
func Open(path string, key ed25519.PrivateKey) (*DB, error) {
	// SQLite would make the file readable by all, and gives its WAL the same mode.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return nil, err
	}
	if err := file.Close(); err != nil {
		return nil, err
	}
	db := &DB{key: key}
	if db.writer, err = connect(path, "_synchronous=FULL&_foreign_keys=on&_txlock=immediate&_cache_size=-8000", 1); err != nil {
		return nil, err
	}
	if db.readers, err = connect(path, "_query_only=on&_cache_size=-1000", max(4, runtime.NumCPU())); err != nil {
		return nil, err
	}
	db.Reader = Reader{db.readers}
	if err := db.migrate(path, migrations()); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	if db.head, err = db.headToExtend(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func connect(path, options string, connections int) (*sql.DB, error) {
	source := url.URL{Scheme: "file", Path: path, RawQuery: "_busy_timeout=5000&_stmt_cache_size=64&_mutex=no&" + options}
	pool, err := sql.Open("sqlite3", source.String())
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	return pool, nil
}

// Close waits for the open transaction, then closes the database.
func (db *DB) Close() error {
	db.writing.Lock()
	defer db.writing.Unlock()
	return errors.Join(db.readers.Close(), db.writer.Close())
}

// Write runs change in a transaction, and signs the audit entries that it
// made in that same transaction. It returns once all is durable.
func (db *DB) Write(change func(*Tx) error) error {
	db.writing.Lock()
	defer db.writing.Unlock()
	open, err := db.writer.Begin()
	if err != nil {
		return err
	}
	defer open.Rollback() //nolint:errcheck // It does nothing after Commit.
	tx := &Tx{Reader: Reader{open}, tx: open, head: db.head}
	if err := change(tx); err != nil {
		return err
	}
	if len(tx.entries) > 0 {
		if err := tx.signHead(db.key); err != nil {
			return err
		}
	}
	if err := open.Commit(); err != nil {
		return err
	}
	db.head = tx.head
	for _, callback := range tx.committed {
		callback()
	}
	db.commits.Add(1)
	if db.OnCommit != nil && len(tx.entries) > 0 {
		db.OnCommit(tx.entries)
	}
	return nil
}

// Commits counts transactions, each once its callbacks have run and before
// anyone is told of it. What was read is current while the count stands.
func (db *DB) Commits() uint64 { return db.commits.Load() }

// AfterCommit runs callback if the transaction commits, before the next begins.
func (tx *Tx) AfterCommit(callback func()) { tx.committed = append(tx.committed, callback) }

// CopyTo writes a consistent copy of the database to a new file, while
// writers go on. It does not flush the copy.
func (db *DB) CopyTo(path string) error {
	var source string
	if err := db.sql.QueryRow(`SELECT file FROM pragma_database_list WHERE name = 'main'`).Scan(&source); err != nil {
		return err
	}
	// The pool's connections are query_only, which forbids VACUUM INTO.
	copier, err := connect(source, "_synchronous=OFF", 1)
	if err != nil {
		return err
	}
	defer copier.Close()
	_, err = copier.Exec(`VACUUM INTO ?`, path)
	return err
}

func (tx *Tx) exec(query string, args ...any) error {
	for i, arg := range args {
		if value, ok := arg.(document); ok {
			text, err := Encode(value.value)
			if err != nil {
				return err
			}
			args[i] = string(text)
		}
	}
	_, err := tx.tx.Exec(query, args...)
	return err
}

// document marks an argument that is stored as JSON.
type document struct{ value any }

// Encode is the JSON form of all that is stored. Equal values give equal bytes.
func Encode(value any) (jsontext.Value, error) {
	return json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

func notFound(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return ErrNotFound
	}
	return err
}

// rows yields what scan makes of each row. It holds a connection until the
// loop ends, so the loop's body must not query.
func rows[T any](r Reader, scan func(*sql.Rows) (T, error), query string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		result, err := r.sql.Query(query, args...)
		if err != nil {
			yield(none, err)
			return
		}
		defer result.Close()
		for result.Next() {
			if item, err := scan(result); !yield(item, err) || err != nil {
				return
			}
		}
		if err := result.Err(); err != nil {
			yield(none, err)
		}
	}
}

func list[T any](r Reader, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	var items []T
	for item, err := range rows(r, scan, query, args...) {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func scanValue[T any](row *sql.Rows) (value T, err error) {
	err = row.Scan(&value)
	return value, err
}

func scanDocument[T any](row *sql.Rows) (value T, err error) {
	var text sql.RawBytes
	if err := row.Scan(&text); err != nil {
		return value, err
	}
	err = json.Unmarshal(text, &value)
	return value, err
}

// loadInto decodes the query's one document over value, and leaves value as
// it is when there is none.
func (r Reader) loadInto(value any, query string, args ...any) error {
	var text []byte
	if err := r.sql.QueryRow(query, args...).Scan(&text); errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}
