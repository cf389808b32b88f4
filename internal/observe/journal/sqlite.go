package journal

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

const errForeign = refusal("this file is not a wholecall journal; choose another path")

// sqliteFile is a journal in one file, which several processes may share.
type sqliteFile struct {
	path           string
	reads, updates driver.Connector
}

func newSQLite(path string) (*sqliteFile, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, refusal("this is a folder or a device; name a file, such as journal.db")
	}
	// A reader asks for mode=rw as well: with mode=ro it would leave -wal and -shm
	// files behind. Neither mode creates the database.
	file := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	common := file.String() + "?mode=rw&_pragma=busy_timeout(5000)&_pragma=cache_size(-512)"
	reads, readErr := sqlite.NewConnector(common + "&_pragma=query_only(1)")
	updates, updateErr := sqlite.NewConnector(common + "&_txlock=immediate")
	return &sqliteFile{path, reads, updates}, errors.Join(readErr, updateErr)
}

func (f *sqliteFile) open(write bool) *sql.DB {
	if write {
		return newPool(f.updates, 1)
	}
	return newPool(f.reads, readConnections)
}

func (f *sqliteFile) create(ctx context.Context, db *sql.DB, maxBytes int64) error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	// Only a new file is opened here. Closing one that SQLite has open in this
	// process would release its locks.
	file, err := os.OpenFile(f.path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// A file that is refused stays exactly as it was.
	if _, err := schemaVersion(ctx, f, db, migrations); err != nil {
		return err
	}
	// SQLite gives the -wal and -shm files that it makes later the mode of the database.
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if err := os.Chmod(f.path+suffix, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return f.configure(ctx, db, maxBytes)
}

func (f *sqliteFile) configure(ctx context.Context, db *sql.DB, maxBytes int64) error {
	const pageSize = 4096
	logPages := min(max(maxBytes/32/pageSize, 1), 1000)
	settings := fmt.Sprintf(`PRAGMA auto_vacuum = incremental; PRAGMA journal_mode = wal;
		PRAGMA synchronous = normal; PRAGMA secure_delete = fast;
		PRAGMA wal_autocheckpoint = %d; PRAGMA journal_size_limit = %d`, logPages, 2*logPages*pageSize)
	for {
		// The switch to WAL does not wait for a process that is making it too.
		_, err := db.ExecContext(ctx, settings)
		if sqliteCode(err) != codes.SQLITE_BUSY || ctx.Err() != nil {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (f *sqliteFile) hasSchema(ctx context.Context, q querier) (bool, error) {
	info, err := os.Stat(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if info.Size() == 1 { // SQLite would take it for an empty database
		return false, errForeign
	}
	var all, ours int
	err = q.QueryRowContext(ctx, `SELECT count(*), count(*) FILTER (WHERE name = 'wholecall_schema') FROM sqlite_schema`).Scan(&all, &ours)
	if sqliteCode(err) == codes.SQLITE_NOTADB || all > 0 && ours == 0 {
		return false, errForeign
	}
	return ours > 0, err
}

// lock has nothing to do, since a write transaction begins by locking the file.
func (f *sqliteFile) lock(context.Context, *sql.Tx) error { return nil }

func (f *sqliteFile) size(ctx context.Context, q querier) (bytes int64, err error) {
	err = q.QueryRowContext(ctx, `SELECT (page_count - freelist_count) * page_size
		FROM pragma_page_count, pragma_freelist_count, pragma_page_size`).Scan(&bytes)
	return bytes, err
}

func (f *sqliteFile) shrink(ctx context.Context, q querier) error {
	// The pragma frees one page for each row that is read from it.
	return eachRow(ctx, q, `PRAGMA incremental_vacuum`, nil, func(*sql.Rows) error { return nil })
}

func (f *sqliteFile) badRecord(err error) bool {
	code := sqliteCode(err)
	return code == codes.SQLITE_CONSTRAINT || code == codes.SQLITE_TOOBIG
}

func (f *sqliteFile) syntax() syntax {
	return syntax{
		types:         strings.NewReplacer("{key}", "TEXT", "{bytes}", "BLOB", "{clustered}", "WITHOUT ROWID"),
		position:      "instr",
		rowsPerInsert: 1, // a prepared statement costs no round trip
	}
}

// sqliteCode returns the primary result code in err, or 0.
func sqliteCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}
