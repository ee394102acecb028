package query

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/prune"
)

// Result is called with a result's columns, and returns the function that takes each row.
type Result func(columns []string) (row func(values ...any) error)

// Run runs one or more statements, and gives the result of the last. Each sees the tables as they are when it begins.
func (s *Session) Run(ctx context.Context, text string, result Result) error {
	if err := s.listTables(ctx); err != nil {
		return err
	}
	statements := s.split(text)
	for i, statement := range statements {
		s.current.statement = newStatement(ctx, s.options, s.sources())
		err := s.updateViews(statement)
		if err == nil {
			err = s.runPruned(statement, choose(i == len(statements)-1, result, nil))
		}
		if err != nil {
			return s.current.explain(err)
		}
	}
	return nil
}

// Mistake is a fault in a condition, and not in reading the table.
type Mistake struct{ error }

// Matching returns the rows of a snapshot for which an SQL condition holds, as a scan of its Files takes them.
func (s *Session) Matching(ctx context.Context, t *table.Snapshot, condition string) (*roaring64.Bitmap, error) {
	open := func(context.Context) (*table.Snapshot, error) { return t, nil }
	s.current.statement = newStatement(ctx, s.options, []*source{{name: t.Name, period: s.options.Period, open: open}})
	// The line break ends a comment that the condition may end in.
	statement := fmt.Sprintf("SELECT %s FROM %s WHERE (%s\n)",
		dialect.Identifier(table.RowID.Name), scanOf(t.Name), condition)
	if len(s.split(statement)) > 1 {
		return nil, Mistake{errors.New("a condition cannot hold several statements")}
	}
	matching := roaring64.New()
	err := s.runPruned(statement, func([]string) func(...any) error {
		return func(row ...any) error {
			id, _ := row[0].(int64)
			matching.Add(uint64(id))
			return nil
		}
	})
	if err != nil {
		return nil, s.current.explain(Mistake{firstLine(err)})
	}
	return matching, nil
}

// runPruned plans and runs a statement in one transaction, so that now() is the same in both.
func (s *Session) runPruned(statement string, result Result) error {
	ctx := s.current.ctx
	// Planning would use up the start of a pipe, such as /dev/stdin.
	if strings.Contains(statement, "/dev/") {
		return s.stream(ctx, statement, result)
	}
	ownTransaction := !s.inTransaction(ctx)
	if ownTransaction {
		if err := s.exec(ctx, "BEGIN"); err != nil {
			return err
		}
	}
	s.current.filters = s.plan(ctx, statement)
	if !ownTransaction {
		return s.stream(ctx, statement, result)
	}
	end := func(how string) error { return s.exec(context.WithoutCancel(ctx), how) }
	if len(s.current.filters) == 0 { // It may be one that cannot run in a transaction, such as BEGIN.
		_ = end("ROLLBACK")
		return s.stream(ctx, statement, result)
	}
	if err := s.stream(ctx, statement, result); err != nil {
		_ = end("ROLLBACK")
		return err
	}
	return end("COMMIT")
}

// inTransaction reports whether the user has begun one. Otherwise each statement has its own.
func (s *Session) inTransaction(ctx context.Context) bool {
	var ids [2]uint64
	for i := range ids {
		_ = s.conn.QueryRowContext(ctx, "SELECT txid_current()").Scan(&ids[i]) // In a failed one, both stay 0.
	}
	return ids[0] == ids[1]
}

// plan returns the filters of a statement's tables. If it cannot be planned, running it will say why.
func (s *Session) plan(ctx context.Context, statement string) map[string]prune.Filter {
	// That step would turn a long IN into a join, in which its constants are harder to find.
	if s.exec(ctx, "SET disabled_optimizers = 'in_clause'") != nil {
		return nil
	}
	defer func() { _ = s.exec(context.WithoutCancel(ctx), "RESET disabled_optimizers") }()
	var serialized string
	var utc bool
	const ask = `SELECT json_serialize_plan(?::VARCHAR, optimize := true)::VARCHAR,
		current_setting('TimeZone') = 'UTC' AND current_setting('Calendar') = 'gregorian'`
	if s.conn.QueryRowContext(ctx, ask, statement).Scan(&serialized, &utc) != nil {
		return nil
	}
	return filtersOf(serialized, utc)
}

// split cuts a text at the semicolons that end statements, and not at those in strings or comments.
// A text that DuckDB cannot parse stays whole, so that none of it runs.
func (s *Session) split(text string) (statements []string) {
	if s.countStatements(text) <= 1 {
		return []string{text}
	}
	start := 0
	for i := range len(text) {
		if text[i] != ';' {
			continue
		}
		part := text[start : i+1]
		count := s.countStatements(part)
		if count > 0 && s.countStatements(part+" SELECT 1") > count {
			statements, start = append(statements, part), i+1
		}
	}
	if s.countStatements(text[start:]) > 0 {
		statements = append(statements, text[start:])
	}
	return statements
}

// countStatements returns 0 for a text that DuckDB cannot parse.
func (s *Session) countStatements(text string) int {
	var statements mapping.ExtractedStatements
	defer mapping.DestroyExtracted(&statements)
	return int(mapping.ExtractStatements(s.direct, text, &statements))
}
