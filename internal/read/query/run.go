package query

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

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
			err = s.execute(ctx, s.confined(statement), choose(i == len(statements)-1, result, nil))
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
	relation, err := s.relation(ctx, t.Name)
	if err != nil {
		return nil, s.current.explain(err)
	}
	// A text that closes a bracket which it has not opened cannot parse both with brackets and without.
	// The line break ends a comment that it may end in.
	selection := fmt.Sprintf("SELECT %s FROM %s WHERE ", rowID, relation)
	statement := selection + "(" + condition + "\n)"
	if s.countStatements(statement) > 0 && s.countStatements(selection+condition) != 1 {
		return nil, Mistake{errors.New("it is more than one condition")}
	}
	matching := roaring64.New()
	err = s.execute(ctx, statement, func([]string) func(...any) error {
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

// pruned plans a statement and calls run in one transaction, so that now() is the same in both.
func (s *Session) pruned(ctx context.Context, statement string, run func() error) error {
	if s.inTransaction(ctx) {
		s.current.filters = s.plan(ctx, statement)
		return run()
	}
	if err := s.exec(ctx, "BEGIN"); err != nil {
		return err
	}
	end := func(how string) error { return s.exec(context.WithoutCancel(ctx), how) }
	s.current.filters = s.plan(ctx, statement)
	if len(s.current.filters) == 0 { // It may be one that cannot run in a transaction, such as BEGIN.
		_ = end("ROLLBACK")
		return run()
	}
	if err := run(); err != nil {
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

var mayFilter = regexp.MustCompile(`(?i)\bwhere\b`).MatchString

// wrapper matches the words that run the statement after them, but hide its plan.
var wrapper = regexp.MustCompile(`(?i)^\s*(summarize|explain\s+analy[sz]e)\s`)

// plan returns the filters of a statement's tables. If it cannot be planned, running it will say why.
func (s *Session) plan(ctx context.Context, statement string) map[string]expr.Expr {
	defer func() {
		_ = s.exec(context.WithoutCancel(ctx), "RESET VARIABLE "+planningVariable+"; RESET disabled_optimizers")
	}()
	// That step of the optimiser would turn a long IN into a join, in which its constants are harder to find.
	if s.exec(ctx, "SET disabled_optimizers = 'in_clause'; SET VARIABLE "+planningVariable+" = true") != nil {
		return nil
	}
	statement = wrapper.ReplaceAllString(statement, "")
	var serialized string
	var utc bool
	const ask = `SELECT json_serialize_plan(?::VARCHAR, optimize := true)::VARCHAR,
		current_setting('TimeZone') = 'UTC' AND current_setting('Calendar') = 'gregorian'`
	if s.conn.QueryRowContext(ctx, ask, statement).Scan(&serialized, &utc) != nil {
		return nil
	}
	filters, isPlanned := filtersOf(serialized, utc)
	s.current.isUnplanned = !isPlanned && mayFilter(statement)
	return filters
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
