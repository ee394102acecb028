package upkeep

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// Fault is something wrong with a live file.
type Fault struct{ File, Problem string }

const isMissing = "is missing"

// Verify reads every live file, and checks its presence, size, rows and statistics.
// The faults are in the order of the files.
func Verify(ctx context.Context, s *table.Snapshot, progress table.Progress) ([]Fault, error) {
	problems := lookUp(ctx, s)
	present := table.Select(s.Files, func(f table.File) bool { return problems[f.Key] == nil })
	columns := s.FileColumns()
	for f, read := range scanner.EachFile(ctx, s, scanner.Scan{Files: present, Columns: columns, Progress: progress}) {
		if ctx.Err() != nil {
			break
		}
		problems[f.Key] = compare(f, columns, read)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	var faults []Fault
	for _, f := range s.Files {
		for _, problem := range problems[f.Key] {
			faults = append(faults, Fault{f.Key, problem})
		}
	}
	return faults, nil
}

const lookUpsAtOnce = 16

// lookUp returns, by key, what is wrong with the files' presence or size.
func lookUp(ctx context.Context, s *table.Snapshot) map[string][]string {
	problems := map[string][]string{}
	var mu sync.Mutex
	var lookUps errgroup.Group
	lookUps.SetLimit(lookUpsAtOnce)
	for _, f := range s.Files {
		lookUps.Go(func() error {
			chance.Yield(ctx, "look up "+s.Store.URL(f.Key))
			object, err := s.Store.Stat(ctx, f.Key)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case errors.Is(err, store.ErrNotFound):
				problems[f.Key] = []string{isMissing}
			case err != nil:
				problems[f.Key] = []string{err.Error()}
			case object.Size != f.Size && s.ReplacesInPlace: // Its size is from a listing, and was true then.
				problems[f.Key] = []string{"cannot be read: " + table.ErrRewritten.Error()}
			case object.Size != f.Size:
				problems[f.Key] = []string{fmt.Sprintf("has %d bytes, but the log says %d", object.Size, f.Size)}
			}
			return nil
		})
	}
	_ = lookUps.Wait() // Each error stays with its file.
	return problems
}

// compare reads a file, and returns where its rows differ from what the log says of them.
func compare(f table.File, columns *arrow.Schema, read scanner.ReadRows) []string {
	actual := datafile.NewStats(columns, nil)
	err := read(func(batch arrow.RecordBatch, _ []int32) error {
		actual.Observe(batch)
		return nil
	})
	if err != nil {
		return []string{"cannot be read: " + err.Error()}
	}
	stated := f.Stats()
	if f.HasDeletions() { // These may describe only the rows that are left.
		stated.MinValues, stated.MaxValues, stated.NullCount = nil, nil, nil
	}
	return stated.Faults(actual)
}

// Repair takes the files that Verify found missing out of the table, so that it can be read
// again. It returns those that it took out. Their rows are lost.
func Repair(ctx context.Context, t table.Table, faults []Fault) ([]table.File, error) {
	missing := map[string]bool{}
	for _, fault := range faults {
		missing[fault.File] = missing[fault.File] || fault.Problem == isMissing
	}
	// A file that is no longer live was compacted and vacuumed while Verify ran.
	now, err := t.Snapshot(ctx, table.View{ForChange: true})
	if err != nil {
		return nil, err
	}
	lost := table.Select(now.Files, func(f table.File) bool { return missing[f.Key] })
	return lost, t.Commit(ctx, table.Commit{Operation: "FSCK", Remove: lost})
}
