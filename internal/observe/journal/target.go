package journal

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

// A backend holds what differs between the databases. Statements are written
// for both, with parameters numbered $1, $2 and so on.
type backend interface {
	// open returns a pool that has not connected yet.
	open(write bool) *sql.DB

	// create makes sure that there is a database in which to make tables.
	create(ctx context.Context, db *sql.DB, maxBytes int64) error

	// hasSchema reports whether the journal's tables exist. It refuses a database that is another program's.
	hasSchema(ctx context.Context, q querier) (bool, error)

	// lock makes other writers wait until tx ends.
	lock(ctx context.Context, tx *sql.Tx) error

	// size returns the bytes in use, and shrink hands unused ones back to the system.
	size(ctx context.Context, q querier) (int64, error)
	shrink(ctx context.Context, q querier) error

	// badRecord reports whether err is caused by the values written, not by the database's state.
	badRecord(err error) bool

	syntax() syntax
}

// syntax holds the SQL that differs between the databases.
type syntax struct {
	types         *strings.Replacer // fills in the placeholders of a migration
	position      string            // the function that finds one text in another
	rowsPerInsert int
}

// A querier is a pool or a transaction.
type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

var (
	// urlStart also matches a URL with a slash missing, which must not be taken
	// for a path and shown. One letter alone is a Windows drive.
	urlStart = regexp.MustCompile(`^\s*["']?([A-Za-z][A-Za-z0-9+.:-]+):/+`)

	passwordSetting = regexp.MustCompile(`(?is)(password\s*=).*`)
)

const hidden = "xxxxx"

func newBackend(target string) (backend, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(target), "://")
	switch {
	case strings.EqualFold(scheme, "postgres"), strings.EqualFold(scheme, "postgresql"):
		return newPostgres("postgres://" + rest)
	case target == "", urlStart.MatchString(target), passwordSetting.MatchString(target):
		return nil, refusal("want a file path or a postgres:// URL")
	}
	return newSQLite(target)
}

// Redact returns target in a form that is safe to show. A URL loses its password
// and its query, which can hold another, even if it is malformed.
func Redact(target string) string {
	start := urlStart.FindString(target)
	if start == "" {
		return passwordSetting.ReplaceAllString(target, "${1}"+hidden)
	}
	rest, query, _ := strings.Cut(target[len(start):], "?")
	if strings.Contains(query, "@") {
		return start + hidden // the question mark may be part of a password
	}
	at := strings.LastIndex(rest, "@")
	if _, err := url.Parse("//" + rest[at+1:]); err != nil {
		return start + hidden
	}
	if user, _, found := strings.Cut(rest[:at+1], ":"); found {
		rest = user + ":" + hidden + rest[at:]
	}
	return start + passwordSetting.ReplaceAllString(rest, "${1}"+hidden)
}

// DefaultPath returns the journal's place in the user's state directory.
func DefaultPath() (string, error) {
	dir, err := stateDir(runtime.GOOS)
	if err != nil {
		return "", fmt.Errorf("no place for the journal (%w); give one with --journal", err)
	}
	return filepath.Join(dir, "wholecall", "journal.db"), nil
}

func stateDir(system string) (string, error) {
	// The XDG specification says to ignore a relative path.
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	if dir := os.Getenv("LocalAppData"); system == "windows" && dir != "" {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	switch system {
	case "windows":
		return filepath.Join(home, "AppData", "Local"), err
	case "darwin":
		return filepath.Join(home, "Library", "Application Support"), err
	}
	return filepath.Join(home, ".local", "state"), err
}
