package journal

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"strconv"
	"strings"
)

const readConnections = 4

func newPool(c driver.Connector, connections int) *sql.DB {
	db := sql.OpenDB(c)
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(1)
	return db
}

// snapshot makes all queries of a transaction see the same turns.
var snapshot = &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}

// transact commits what do does, unless it fails.
func transact(ctx context.Context, db *sql.DB, o *sql.TxOptions, do func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, o)
	if err != nil {
		return err
	}
	if err := do(tx); err != nil {
		_ = tx.Rollback() // err says more, and the database may have rolled back already
		return err
	}
	return tx.Commit()
}

// eachRow calls scan for each row of a query.
func eachRow(ctx context.Context, q querier, query string, args []any, scan func(*sql.Rows) error) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// An insertion is an INSERT statement for any number of rows.
type insertion struct {
	into    string
	columns int
	finally string
}

func (in insertion) text(rows int) string {
	var b strings.Builder
	b.WriteString("INSERT INTO " + in.into + " VALUES (")
	for n := range rows * in.columns {
		if n > 0 && n%in.columns == 0 {
			b.WriteString("), (")
		} else if n > 0 {
			b.WriteString(", ")
		}
		b.WriteString("$" + strconv.Itoa(n+1))
	}
	return b.String() + ") " + in.finally
}
