// Package records shows a table of any schema as logs, spans or points. The searches and the server read through it.
//
// A Field reads one part of a record from whichever columns hold it: its event time, service, level or attributes.
// The conditions on those parts are expressions, which a scan prunes and selects by. A Table also knows how to come to
// its newest records first, and counts what is read against a Budget.
package records

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// Table is a snapshot, seen as records.
type Table struct {
	*table.Snapshot
	Column Columns
	// Cache and Budget may be nil.
	Cache  *scanner.Cache
	Budget *Budget
}

// Of returns the view of a snapshot.
func Of(snapshot *table.Snapshot) Table {
	return Table{Snapshot: snapshot, Column: columnsOf(snapshot.Schema)}
}

// Only returns those of the named columns that the table has. Every table has table.RowID.
func (t Table) Only(names ...[]string) *arrow.Schema {
	return table.Only(arrow.NewSchema(append(t.Schema.Fields(), table.RowID), nil), slices.Concat(names...)...)
}

// Deferred returns a scan that skips and sifts in the same way, but leaves the full test of its rows to the reader.
// One that wants only the newest few can pass most rows over before it asks expr.Over about them.
func (t Table) Deferred(scan scanner.Scan) scanner.Scan {
	scan.Columns, scan.Where = t.Only(namesOf(scan.Columns), expr.Columns(scan.Where)), expr.Sieved(scan.Where)
	return scan
}

// EachFile is the scanner's, with the Cache and the Budget.
func (t Table) EachFile(ctx context.Context, scan scanner.Scan) iter.Seq2[table.File, scanner.ReadRows] {
	scan.Cache = t.Cache
	return func(yield func(table.File, scanner.ReadRows) bool) {
		for f, read := range scanner.EachFile(ctx, t.Snapshot, scan) {
			if !yield(f, func(visit table.Visit) error { return read(t.counted(visit)) }) {
				return
			}
		}
	}
}

// FileReader reads one file of a scan.
type FileReader func(f table.File, read scanner.ReadRows) error

// OnEachCore is EachFile with the files shared out among goroutines, each of which has a reader of its own.
// The scan's condition must be from expr.Sieved. The first error ends it.
func (t Table) OnEachCore(ctx context.Context, scan scanner.Scan, newReader func() FileReader) error {
	readers, ctx := errgroup.WithContext(ctx)
	scan.Cache = t.Cache
	files := scanner.New(ctx, t.Snapshot, scan)
	defer files.Close()
	for range min(runtime.GOMAXPROCS(0), len(scan.Files)) {
		readFile := newReader()
		readers.Go(func() (err error) {
			defer t.Recover(&err)
			for f, read := files.Next(); read != nil; f, read = files.Next() {
				if err := readFile(f, func(visit table.Visit) error { return read(t.counted(visit)) }); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return readers.Wait()
}

// Recover turns a panic into an error. A goroutine that reads the table defers it, since a server's own recovery
// does not reach there.
func (t Table) Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("a reader of table %s has panicked: %v", t.Name, cause)
	}
}

// EachBatch is the scanner's, with the Cache and the Budget.
func (t Table) EachBatch(ctx context.Context, scan scanner.Scan, visit table.Visit) error {
	scan.Cache = t.Cache
	return scanner.EachBatch(ctx, t.Snapshot, scan, t.counted(visit))
}

func (t Table) counted(visit table.Visit) table.Visit {
	if t.Budget == nil {
		return visit
	}
	return func(batch arrow.RecordBatch, live []int32) error {
		if err := t.Budget.Read(batch.NumRows()); err != nil {
			return err
		}
		return visit(batch, live)
	}
}

// Hold counts bytes of memory against the Budget, if there is one.
func (t Table) Hold(bytes int) error {
	if t.Budget == nil {
		return nil
	}
	return t.Budget.Hold(bytes)
}

// ErrIncomplete means that a reader has given all that it could find, but had to leave out some files.
var ErrIncomplete = errors.New("the result may be incomplete")

// Readable returns the files that may hold rows of a period, less those of which Incomplete tells.
func (t Table) Readable(period table.Period) []table.File {
	return table.Select(t.Within(period), func(f table.File) bool { return f.Fault == nil })
}

// Incomplete names a file of an archive that could not be opened, such as one in cold storage.
// Nothing is known of its rows, and it should not keep an incident's records from being shown.
func (t Table) Incomplete() error {
	if fault := t.FirstFault(); fault != nil {
		return fmt.Errorf("%w: %w", ErrIncomplete, fault)
	}
	return nil
}
