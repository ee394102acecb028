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
	"github.com/duckdb/duckdb-go/v2"
	"github.com/google/uuid"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
)

// Options narrow what the views hold.
type Options struct {
	Period lake.Period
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
	Tables []lake.Ref
	viewed map[lake.Ref]bool
}

// Open starts a session. A table is read only when a statement names it.
func Open(ctx context.Context, root store.Store, options Options) (_ *Session, err error) {
	s := &Session{options: options, root: root, viewed: map[lake.Ref]bool{}}
	if s.Tables, err = lake.List(ctx, root); err != nil {
		return nil, err
	}
	if s.db, err = sql.Open("duckdb", "?autoinstall_known_extensions=false"); err != nil {
		return nil, err
	}
	s.db.SetMaxOpenConns(1)
	if s.spill, err = os.MkdirTemp("", "lakehouse-query-"); err == nil {
		_, err = s.db.ExecContext(ctx, "SET GLOBAL TimeZone = 'UTC'; SET temp_directory = "+dialect.Literal(s.spill)+"; CREATE SCHEMA archive")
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

func (s *Session) prepare(ctx context.Context, statement string) error {
	for _, ref := range s.Tables {
		named := regexp.MustCompile(`(?i)(^|[^\pL\pN_])` + regexp.QuoteMeta(ref.Folder) + `($|[^\pL\pN_])`).MatchString(statement)
		hidden := ref.Name != ref.Folder && !strings.Contains(strings.ToLower(statement), "archive")
		if s.viewed[ref] || (!named || hidden) && !asksForAll.MatchString(statement) {
			continue
		}
		err := s.createView(ctx, ref)
		if s.viewed[ref] = err == nil; err != nil && named && !errors.Is(err, lake.ErrEmpty) {
			return err
		}
	}
	return nil
}

func (s *Session) createView(ctx context.Context, ref lake.Ref) error {
	t, err := lake.Open(ctx, s.root, ref, s.options.AsOf)
	if err != nil {
		return err
	}
	selection, err := s.selection(ctx, t, t.Within(s.options.Period), false)
	if err != nil {
		return fmt.Errorf("table %s: %w", ref.Name, err)
	}
	name := dialect.Identifier(ref.Folder)
	var statements string
	if ref.Format == lake.Hive {
		statements, selection = "CREATE VIEW archive."+name+" AS "+selection+";", "SELECT * FROM archive."+name
	}
	if ref.Name == ref.Folder {
		statements += "CREATE VIEW " + name + " AS " + selection
	}
	if _, err := s.db.ExecContext(ctx, statements); err != nil {
		return fmt.Errorf("table %s: %s", ref.Name, strings.SplitN(err.Error(), "\n", 2)[0])
	}
	return nil
}

// Run calls begin with the result's columns, and the function that it returns with each row.
func (s *Session) Run(ctx context.Context, statement string, begin func(columns []string) func(values ...any)) error {
	if err := s.prepare(ctx, statement); err != nil {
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
	for visit := begin(names); result.Next(); visit(values...) {
		if err := result.Scan(targets...); err != nil {
			return err
		}
		for i := range values {
			values[i] = plain(values[i], types[i].DatabaseTypeName())
		}
	}
	return result.Err()
}

// Failing returns the numbers of a file's rows for which an SQL condition does not hold.
func (s *Session) Failing(ctx context.Context, t *lake.Table, f lake.File, condition string) (*roaring64.Bitmap, error) {
	defer s.options.Cache.Unpin()
	selection, err := s.selection(ctx, t, []lake.File{f}, true)
	if err != nil {
		return nil, err
	}
	result, err := s.db.QueryContext(ctx, "SELECT file_row_number FROM ("+selection+") WHERE ("+condition+"\n) IS NOT TRUE")
	if err != nil {
		return nil, errors.New(strings.SplitN(err.Error(), "\n", 2)[0])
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

// plain turns the driver's own types into ones that print as a user expects.
func plain(value any, kind string) any {
	switch v := value.(type) {
	case time.Time:
		if strings.HasPrefix(kind, "DATE") {
			return vector.DayOf(v)
		} else if kind == "TIME" {
			return v.Format("15:04:05.999999")
		}
	case []byte:
		if kind == "UUID" && len(v) == len(uuid.Nil) {
			return uuid.UUID(v)
		}
	case duckdb.Decimal:
		return jsonNumber(v.String())
	case duckdb.Interval:
		return spellInterval(v)
	case duckdb.OrderedMap:
		entries, items := map[string]any{}, v.Values()
		for i, key := range v.Keys() {
			entries[fmt.Sprint(plain(key, ""))] = plain(items[i], "")
		}
		return entries
	case map[string]any:
		for key := range v {
			v[key] = plain(v[key], "")
		}
	case []any:
		for i := range v {
			v[i] = plain(v[i], strings.TrimSuffix(kind, "[]"))
		}
	}
	return value
}

type jsonNumber string

func (n jsonNumber) MarshalJSON() ([]byte, error) { return []byte(n), nil }

func spellInterval(v duckdb.Interval) string {
	text := (time.Duration(v.Micros) * time.Microsecond).String()
	if v.Days != 0 {
		text = fmt.Sprintf("%d days %s", v.Days, text)
	}
	if v.Months != 0 {
		text = fmt.Sprintf("%d months %s", v.Months, text)
	}
	return text
}
