// Package query runs SQL over a lake on embedded DuckDB. It is the only package that needs cgo,
// and the distro never imports it.
//
// DuckDB opens no file of a table. Each table is a view of the function in package scanfunc, which reads
// through scanner. A statement runs in three steps: the tables that it names are opened (views.go),
// its plan gives each of them a filter (plan.go), and the scans then fetch only what may pass it (sources.go).
package query

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/duckdb/duckdb-go/v2"
	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/otel-lakehouse/lakehouse/internal/read/ddl"
	"github.com/otel-lakehouse/lakehouse/internal/read/query/scanfunc"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

var dialect = ddl.DuckDB

//go:embed macros.sql
var macros string

// ErrInterrupted means that a statement's context ended before the statement did.
var ErrInterrupted = errors.New("the statement was interrupted")

// Options adjust a session.
type Options struct {
	// Period and AsOf narrow what the lake's tables hold. They leave attached ones whole.
	Period table.Period
	AsOf   time.Time
	Cache  *scanner.Cache
	// Memory, above zero, is how many bytes DuckDB may hold before it spills to the disk.
	Memory int64
	// MostRows, above zero, confines the session. It then runs only queries, which can reach nothing but the lake's
	// tables, and which stop after so many rows.
	MostRows int
	// Progress is told how far a scan is, by one goroutine at a time.
	Progress table.Progress
	// Unfiltered, if set, is called when a statement reads a whole table because DuckDB does not give its plan.
	Unfiltered func()
	// Lacking, if set, is told of each column that some of a scan's files lack, by one goroutine at a time.
	Lacking func(Lack)
}

// Session is a connection to a lake. It is not safe for concurrent use.
type Session struct {
	options Options
	root    store.Store
	spill   string // a folder of its own

	db   *sql.DB
	conn *sql.Conn
	// direct is a second connection to that database, for what database/sql cannot do.
	direct mapping.Connection

	tables   map[table.Ref]*source // the lake's, as last listed
	attached []*source
	// current passes the scan function's questions on to the statement that is running.
	current struct{ *statement }
}

// Open starts a session. A table is read only when a statement names it.
func Open(ctx context.Context, root store.Store, options Options) (_ *Session, err error) {
	s := &Session{options: options, root: root}
	s.spill, err = os.MkdirTemp("", "lakehouse-query-")
	if err != nil {
		return nil, err
	}
	if err := s.connect(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// connect keeps the database in a file, since duckdb-go shares one only by its path.
func (s *Session) connect(ctx context.Context) (err error) {
	path := filepath.Join(s.spill, "memory.duckdb")
	s.db, err = sql.Open("duckdb", path)
	if err != nil {
		return err
	}
	s.conn, err = s.db.Conn(ctx)
	if err != nil {
		return err
	}
	s.direct, err = connectDirectly(path)
	if err != nil {
		return err
	}
	if err := scanfunc.Register(s.direct, &s.current); err != nil {
		return err
	}
	settings := "SET GLOBAL autoinstall_known_extensions = false; SET GLOBAL TimeZone = 'UTC';" +
		"PRAGMA disable_checkpoint_on_shutdown; CREATE SCHEMA archive;"
	if s.options.Memory > 0 {
		settings += fmt.Sprintf("SET memory_limit = '%dB';", s.options.Memory)
	}
	if err := s.exec(ctx, settings+macros); err != nil || s.options.MostRows == 0 {
		return err
	}
	return s.exec(ctx, confinement)
}

func connectDirectly(path string) (connection mapping.Connection, _ error) {
	var config mapping.Config
	mapping.CreateConfig(&config)
	defer mapping.DestroyConfig(&config)
	mapping.SetConfig(config, "duckdb_api", "go") // The settings must be those with which duckdb-go opened it.
	var database mapping.Database
	defer mapping.Close(&database) // The connection keeps it open.
	var message string
	opened := mapping.GetOrCreateFromCache(duckdb.GetInstanceCache(), path, &database, config, &message)
	if opened == mapping.StateError || mapping.Connect(database, &connection) == mapping.StateError {
		return connection, fmt.Errorf("connect to DuckDB: %s", message)
	}
	return connection, nil
}

func (s *Session) exec(ctx context.Context, statement string) error {
	_, err := s.conn.ExecContext(ctx, statement)
	return err
}

// Close ends the session.
func (s *Session) Close() {
	if s.conn != nil {
		_ = s.conn.Close()
	}
	mapping.Disconnect(&s.direct)
	if s.db != nil {
		_ = s.db.Close()
	}
	_ = os.RemoveAll(s.spill)
}
