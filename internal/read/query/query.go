// Package query runs SQL over a lake on embedded DuckDB. Each table is a view of
// exactly its live files. It is the only package that needs cgo, and the distro
// never imports it.
package query

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// Options narrow what the views hold.
type Options struct {
	Period table.Period
	AsOf   time.Time
	Cache  *Cache
}

// Session is a connection to a lake. It is not safe for concurrent use.
type Session struct {
	options Options
	root    store.Store
	db      *sql.DB
	spill   string
	// Tables lists the lake's tables.
	Tables []table.Ref
	viewed map[table.Ref]bool
}

// Open starts a session. A table is read only when a statement names it.
func Open(ctx context.Context, root store.Store, options Options) (*Session, error) {
	tables, err := table.List(ctx, root)
	if err != nil {
		return nil, err
	}
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	s := &Session{options: options, root: root, db: db, Tables: tables, viewed: map[table.Ref]bool{}}
	s.spill, err = os.MkdirTemp("", "lakehouse-query-")
	if err == nil {
		_, err = db.ExecContext(ctx,
			"SET GLOBAL TimeZone = 'UTC'; SET temp_directory = "+dialect.Literal(s.spill)+"; CREATE SCHEMA archive")
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close ends the session.
func (s *Session) Close() {
	_ = s.db.Close()
	_ = os.RemoveAll(s.spill)
}

var asksForAll = regexp.MustCompile(`(?i)^\s*(show|describe\s*;?\s*$)|information_schema|duckdb_(views|columns)`)

// createViews creates the views that a statement may need, and that are not there yet.
func (s *Session) createViews(ctx context.Context, statement string) error {
	for _, ref := range s.Tables {
		needed := mentions(statement, ref)
		if s.viewed[ref] || !needed && !asksForAll.MatchString(statement) {
			continue
		}
		err := s.createView(ctx, ref)
		s.viewed[ref] = err == nil
		// A table that cannot be read is left out of a list of all tables.
		if err != nil && needed && !errors.Is(err, table.ErrEmpty) {
			return err
		}
	}
	return nil
}

// mentions reports whether a table's name stands as a word in a statement.
func mentions(statement string, ref table.Ref) bool {
	if ref.Name == ref.ArchiveName() && !strings.Contains(strings.ToLower(statement), "archive") {
		return false
	}
	word := regexp.MustCompile(`(?i)(^|[^\pL\pN_])` + regexp.QuoteMeta(ref.Folder) + `($|[^\pL\pN_])`)
	return word.MatchString(statement)
}

func (s *Session) createView(ctx context.Context, ref table.Ref) error {
	t, err := table.Open(ctx, s.root, ref, table.View{AsOf: s.options.AsOf})
	if err != nil {
		return err
	}
	selection, err := s.selection(ctx, t, t.Within(s.options.Period), false)
	if err != nil {
		return fmt.Errorf("table %s: %w", ref.Name, err)
	}
	name := dialect.Identifier(ref.Folder)
	var statements string
	if ref.Format == table.Hive {
		statements = "CREATE VIEW archive." + name + " AS " + selection + ";"
		selection = "SELECT * FROM archive." + name
	}
	if ref.Name == ref.Folder {
		statements += "CREATE VIEW " + name + " AS " + selection
	}
	if _, err := s.db.ExecContext(ctx, statements); err != nil {
		return fmt.Errorf("table %s: %w", ref.Name, firstLine(err))
	}
	return nil
}

// firstLine drops the rest of DuckDB's message, which quotes SQL that the user did not write.
func firstLine(err error) error {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return errors.New(line)
}

// Run calls begin with the result's columns, and the function that it returns with each row.
func (s *Session) Run(ctx context.Context, statement string, begin func(columns []string) func(row ...any)) error {
	if err := s.createViews(ctx, statement); err != nil {
		return err
	}
	result, err := s.db.QueryContext(ctx, statement)
	if err != nil {
		return err
	}
	defer result.Close()
	types, err := result.ColumnTypes()
	if err != nil {
		return err
	}
	names, values, targets := make([]string, len(types)), make([]any, len(types)), make([]any, len(types))
	for i, column := range types {
		names[i], targets[i] = column.Name(), &values[i]
	}
	visit := begin(names)
	for result.Next() {
		if err := result.Scan(targets...); err != nil {
			return err
		}
		for i := range values {
			values[i] = plain(values[i], types[i].DatabaseTypeName())
		}
		visit(values...)
	}
	return result.Err()
}

// Failing returns the numbers of a file's rows for which an SQL condition does not hold.
func (s *Session) Failing(
	ctx context.Context, t *table.Snapshot, f table.File, condition string,
) (*roaring64.Bitmap, error) {
	defer s.options.Cache.Unpin()
	selection, err := s.selection(ctx, t, []table.File{f}, true)
	if err != nil {
		return nil, err
	}
	// The line break ends a comment that the condition may end in.
	statement := "SELECT file_row_number FROM (" + selection + ") WHERE (" + condition + "\n) IS NOT TRUE"
	result, err := s.db.QueryContext(ctx, statement)
	if err != nil {
		return nil, firstLine(err)
	}
	defer result.Close()
	failing := roaring64.New()
	for result.Next() {
		var row uint64
		if err := result.Scan(&row); err != nil {
			return nil, err
		}
		failing.Add(row)
	}
	return failing, result.Err()
}
