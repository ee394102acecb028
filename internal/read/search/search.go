// Package search finds logs and traces without SQL.
//
// A search is a list of conditions. Each skips the files and row groups that it can, and then tests the rows.
// Files are visited in order of their statistics' times, so a search for the newest records stops early.
// Columns are found by their roles, so a table may have any of the schemas.
package search

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// Table is a snapshot to search.
type Table struct {
	*table.Snapshot
	// Cache may be nil.
	Cache *scanner.Cache
	// Count, if set, is told of the rows of each batch that is read. Its error ends the search.
	Count func(rows int64) error
}

// Scan is the snapshot's, with the Cache and the Count.
func (t Table) Scan(ctx context.Context, scan scanner.Scan) iter.Seq2[table.File, scanner.ReadRows] {
	scan.Cache = t.Cache
	return func(yield func(table.File, scanner.ReadRows) bool) {
		for f, read := range scanner.EachFile(ctx, t.Snapshot, scan) {
			if !yield(f, func(visit table.Visit) error { return read(t.counted(visit)) }) {
				return
			}
		}
	}
}

// EachBatch is the snapshot's, with the Cache and the Count.
func (t Table) EachBatch(ctx context.Context, scan scanner.Scan, visit table.Visit) error {
	scan.Cache = t.Cache
	return scanner.EachBatch(ctx, t.Snapshot, scan, t.counted(visit))
}

func (t Table) counted(visit table.Visit) table.Visit {
	if t.Count == nil {
		return visit
	}
	return func(batch arrow.RecordBatch, live []int32) error {
		if err := t.Count(batch.NumRows()); err != nil {
			return err
		}
		return visit(batch, live)
	}
}

// Source names a table of a lake.
type Source struct {
	Root store.Store
	// Name is that of a Delta table, or failing that of an archive.
	Name string
	// Cache may be nil.
	Cache *scanner.Cache
}

var (
	// ErrNoTable means that the lake has no table of the name, or only one with no commits.
	ErrNoTable = errors.New("no such table")
	// ErrIncomplete means that a search has given all that it could find, but had to leave out some files.
	ErrIncomplete = errors.New("the result may be incomplete")
)

// Open returns the table as it is now.
func (s Source) Open(ctx context.Context) (Table, error) { return s.Opener()(ctx) }

// Opener returns a function like Open for one goroutine. Each call reads only the commits since the last.
func (s Source) Opener() func(context.Context) (Table, error) {
	opened := map[table.Ref]table.Table{}
	return func(ctx context.Context) (Table, error) {
		return s.open(ctx, func(ref table.Ref) (*table.Snapshot, error) {
			if opened[ref] == nil {
				opened[ref] = laketable.New(s.Root, ref, 0)
			}
			return opened[ref].Snapshot(ctx, table.View{})
		})
	}
}

// open tries the Delta table of the name before it lists the lake, which takes several round trips.
func (s Source) open(ctx context.Context, read func(table.Ref) (*table.Snapshot, error)) (Table, error) {
	var snapshot *table.Snapshot
	err := table.ErrEmpty
	if first := s.candidates()[0]; first.Format == table.Delta && isFolderName(first.Folder) {
		snapshot, err = read(first)
	}
	if errors.Is(err, table.ErrEmpty) {
		var ref table.Ref
		if ref, err = s.find(ctx); err != nil {
			return Table{}, err
		}
		snapshot, err = read(ref)
	}
	if errors.Is(err, table.ErrEmpty) || err == nil && snapshot.Format == table.Hive && len(snapshot.Files) == 0 {
		return Table{}, noTable{fmt.Errorf("table %s: %w", s.Name, table.ErrEmpty)}
	}
	if err != nil {
		return Table{}, fmt.Errorf("table %s: %w", s.Name, err)
	}
	return Table{Snapshot: snapshot, Cache: s.Cache}, nil
}

func isFolderName(name string) bool { return table.ValidName(name) && !strings.ContainsAny(name, `/\`) }

// candidates returns the tables that the name may stand for, the likelier one first.
func (s Source) candidates() []table.Ref {
	if folder, isArchive := strings.CutPrefix(s.Name, "archive."); isArchive {
		return []table.Ref{{Folder: folder, Format: table.Hive, Name: s.Name}}
	}
	return []table.Ref{table.Delta.Ref(s.Name), table.Hive.Ref(s.Name)}
}

// find is laketable.Find, with an error that tells a missing table from a store that fails.
func (s Source) find(ctx context.Context) (table.Ref, error) {
	refs, err := laketable.List(ctx, s.Root)
	if err != nil {
		return table.Ref{}, err
	}
	var names []string
	for _, ref := range refs {
		if ref.GoesBy(s.Name) {
			return ref, nil
		}
		names = append(names, ref.Name)
	}
	missing := fmt.Errorf("%s has no table %q", s.Root.URL(""), s.Name)
	if len(names) > 0 {
		missing = fmt.Errorf("%w; its tables are %s", missing, strings.Join(names, ", "))
	}
	return table.Ref{}, noTable{missing}
}

// noTable is ErrNoTable in words of its own.
type noTable struct{ error }

func (noTable) Is(target error) bool { return target == ErrNoTable }

// incomplete names a file of an archive that could not be opened, such as one in cold storage.
// Nothing is known of its rows, and it should not keep an incident's records from being shown.
func (t Table) incomplete() error {
	if fault := t.FirstFault(); fault != nil {
		return fmt.Errorf("%w: %w", ErrIncomplete, fault)
	}
	return nil
}
