package journal

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	connectWait = 5 * time.Second

	// advisoryLock is "wholecal" in ASCII.
	advisoryLock = 0x77686f6c6563616c

	errBadURL = refusal("this is not a valid PostgreSQL URL; in a password, percent-encode each of / ? # @ % and space")
)

// postgres is a journal that replicas share.
type postgres struct{ config *pgx.ConnConfig }

func newPostgres(target string) (*postgres, error) {
	// An unescaped character can push part of a password into the host, database
	// or settings, all of which the driver quotes in its errors.
	u, err := url.Parse(target)
	if err != nil || strings.Contains(target, "#") || strings.Contains(u.Path, "@") || passwordSetting.MatchString(u.Path) {
		return nil, errBadURL
	}
	for setting := range strings.SplitSeq(u.RawQuery, "&") {
		if name, _, found := strings.Cut(setting, "="); strings.Contains(name, "@") || name != "" && !found {
			return nil, errBadURL
		}
	}
	config, err := pgx.ParseConfig(u.String())
	if err != nil {
		// The outer error quotes the URL.
		if cause := errors.Unwrap(err); cause != nil && !strings.Contains(cause.Error(), "://") {
			return nil, refusal("this PostgreSQL URL cannot be used: " + cause.Error())
		}
		return nil, errBadURL
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectWait)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "wholecall")
	return &postgres{config}, nil
}

func (p *postgres) open(write bool) *sql.DB {
	config := *p.config
	if write {
		return newPool(stdlib.GetConnector(config), 1)
	}
	// The best plan for a query depends on its time range, so none is kept.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	return newPool(stdlib.GetConnector(config), readConnections)
}

// create has nothing to do: the database is the operator's to make.
func (p *postgres) create(context.Context, *sql.DB, int64) error { return nil }

func (p *postgres) hasSchema(ctx context.Context, q querier) (bool, error) {
	// Unlike to_regclass, the catalogue shows at once what another replica has just made.
	var all, versioned int
	err := q.QueryRowContext(ctx, `SELECT count(*), count(*) FILTER (WHERE tablename = 'wholecall_schema') FROM pg_tables
		WHERE schemaname = ANY (current_schemas(false))
		AND tablename IN ('wholecall_schema', 'wholecall_turns', 'wholecall_totals')`).Scan(&all, &versioned)
	if all > 0 && versioned == 0 {
		return false, refusal("this database has tables named like a journal's that wholecall did not make; choose another database or schema")
	}
	return versioned > 0, err
}

// lock also has the server end the session if this replica vanishes while it holds the lock.
func (p *postgres) lock(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx, `SELECT set_config('idle_in_transaction_session_timeout', '10s', true), pg_advisory_xact_lock($1)`, int64(advisoryLock))
	return err
}

// size adds up the rows, because PostgreSQL's files do not shrink when rows are deleted.
func (p *postgres) size(ctx context.Context, q querier) (bytes int64, err error) {
	err = q.QueryRowContext(ctx, `SELECT CAST(coalesce(sum(bytes), 0) AS BIGINT) FROM wholecall_totals
		WHERE span = $1 AND dimension = $2`, int64(time.Hour), string(byOutcome)).Scan(&bytes)
	return bytes, err
}

// shrink has nothing to do: autovacuum makes the space of deleted rows reusable.
func (p *postgres) shrink(context.Context, querier) error { return nil }

func (p *postgres) badRecord(err error) bool {
	// The classes are data exception, constraint violation and limit exceeded.
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (strings.HasPrefix(e.Code, "22") || strings.HasPrefix(e.Code, "23") || strings.HasPrefix(e.Code, "54"))
}

func (p *postgres) syntax() syntax {
	return syntax{
		types:         strings.NewReplacer("{key}", `TEXT COLLATE "C"`, "{bytes}", "BYTEA", "{clustered}", ""),
		position:      "strpos",
		rowsPerInsert: 128,
	}
}
