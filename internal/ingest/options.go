package ingest

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/ingest/resends"
	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// Conditions say when a table commits: at the first that is reached.
type Conditions struct {
	Interval time.Duration // the age of the oldest waiting record
	Bytes    int64         // of OTLP
	Records  int64
}

// Table describes a table to feed.
type Table struct {
	Name    string
	Layout  *rows.Layout
	Streams []string // as project/source; empty for all
	Where   string   // the text of the layout's condition, if it has one
	Sink    table.Sink
	// Snapshot, if set, reads the table as it is now, with at least the files of some days of ingest. See review.go.
	Snapshot func(ctx context.Context, ingested func(vector.Day) bool) (*table.Snapshot, error)
	// Definition, if set, is kept beside the journal. Options.Recall makes the table from it again.
	Definition string
}

// Takes reports whether requests of a signal and stream are for the table.
func (t *Table) Takes(signal request.Signal, stream request.Stream) bool {
	takesStream := len(t.Streams) == 0 || slices.Contains(t.Streams, stream.String())
	return takesStream && t.Layout.Takes(signal)
}

// Options configure an Engine.
type Options struct {
	Tables  []Table
	Commit  Conditions
	Journal journal.Options
	// AwaitCommit says that the journal is in memory, so that Accept waits until the request is in every table.
	AwaitCommit bool
	// Drop makes Accept never fail, and never wait for a commit. What cannot be taken is counted instead.
	Drop        bool
	Deduplicate resends.Rule
	// Alias is added to the journal's id. It lets a copy of a journal commit as a writer of its own.
	Alias string
	// RowMemory is the most that one converter's rows take; zero picks it by the number of tables.
	RowMemory int
	// Cores is how many one table may use at once; zero is all.
	Cores int
	// Recall returns a table that an earlier start had, and that may still have entries in the journal.
	Recall func(definition string) (Table, error)
	// SetAside takes the requests that a table cannot.
	SetAside store.Store
	Logger   *zap.Logger
	// Committed, Dropped and Changed may be nil. Changed is called when a table starts or stops failing.
	Committed func(table string, took time.Duration)
	Dropped   func(table string, records int64)
	Changed   func()
}
