package journal

import (
	"context"
	"database/sql"
	"fmt"
)

// migrations[n] takes the schema from version n to n+1. Once released, a step
// never changes. Times and spans are in nanoseconds, since 1970 for times.
var migrations = []string{`
	CREATE TABLE wholecall_schema (version INTEGER NOT NULL);
	INSERT INTO wholecall_schema VALUES (0);

	CREATE TABLE wholecall_turns (
		id      {key}  NOT NULL PRIMARY KEY,
		start   BIGINT NOT NULL,
		mask    BIGINT NOT NULL, -- a Bloom filter of the labels
		labels  TEXT   NOT NULL, -- a line for each, such as tool=read_file
		report  TEXT   NOT NULL, -- JSON, without the wire
		wire    {bytes}          -- gob, in zstd
	);
	CREATE INDEX wholecall_turns_by_start ON wholecall_turns (start, id, mask);

	CREATE TABLE wholecall_totals (
		span          BIGINT NOT NULL,
		dimension     {key}  NOT NULL,
		start         BIGINT NOT NULL,
		name          {key}  NOT NULL,
		turns         BIGINT NOT NULL,
		faulty        BIGINT NOT NULL,
		saved         BIGINT NOT NULL,
		refused       BIGINT NOT NULL,
		wasted_tokens BIGINT NOT NULL,
		wasted_time   BIGINT NOT NULL,
		bytes         BIGINT NOT NULL,
		PRIMARY KEY (span, dimension, start, name)
	) {clustered}`, `

	ALTER TABLE wholecall_totals ADD COLUMN failed       BIGINT NOT NULL DEFAULT 0;
	ALTER TABLE wholecall_totals ADD COLUMN unrated      BIGINT NOT NULL DEFAULT 0;
	ALTER TABLE wholecall_totals ADD COLUMN saved_tokens BIGINT NOT NULL DEFAULT 0`, `

	CREATE TABLE wholecall_limits (
		retention BIGINT NOT NULL,
		max_bytes BIGINT NOT NULL,
		until     BIGINT NOT NULL -- when a writer with these limits last changed the journal
	)`,
}

// schemaVersion returns how many steps have been applied, and refuses a database that is beyond them.
func schemaVersion(ctx context.Context, b backend, q querier, steps []string) (int, error) {
	if found, err := b.hasSchema(ctx, q); !found || err != nil {
		return 0, err
	}
	return knownVersion(q.QueryRowContext(ctx, selectVersion), steps)
}

const selectVersion = `SELECT version FROM wholecall_schema`

func knownVersion(row *sql.Row, steps []string) (version int, err error) {
	if err := row.Scan(&version); err != nil {
		return 0, err
	}
	if version > len(steps) {
		return 0, refusal(fmt.Sprintf("it was written by a newer wholecall (schema version %d; this one knows up to %d); upgrade, or choose another journal", version, len(steps)))
	}
	if version < 1 {
		return 0, refusal(fmt.Sprintf("its schema version, %d, is not one that wholecall writes", version))
	}
	return version, nil
}

// migrate applies all of the missing steps or none. Many processes may call it at once.
func migrate(ctx context.Context, b backend, db *sql.DB, steps []string) error {
	return transact(ctx, db, nil, func(tx *sql.Tx) error {
		if err := b.lock(ctx, tx); err != nil {
			return err
		}
		version, err := schemaVersion(ctx, b, tx, steps)
		if err != nil || version == len(steps) {
			return err
		}
		for n, step := range steps[version:] {
			if _, err := tx.ExecContext(ctx, b.syntax().types.Replace(step)); err != nil {
				return fmt.Errorf("moving to schema version %d: %w", version+n+1, err)
			}
		}
		_, err = tx.ExecContext(ctx, `UPDATE wholecall_schema SET version = $1`, len(steps))
		return err
	})
}
