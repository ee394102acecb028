package upkeep

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
)

// Fault is something wrong with a live file.
type Fault struct{ File, Problem string }

const isMissing = "is missing"

// Verify reads every live file, and checks its presence, size, rows and statistics.
// The faults are in the order of the files.
func Verify(ctx context.Context, t *lake.Table, progress Progress) ([]Fault, error) {
	found := lookUp(ctx, t)
	var present []lake.File
	var places []int
	for i, f := range t.Files {
		if len(found[i]) == 0 {
			present = append(present, f)
			places = append(places, i)
		}
	}
	columns := lake.Without(t.Schema, t.Partitions)
	done, total := int64(0), sizeOf(present)
	for f, read := range t.ScanFiles(ctx, present, columns, nil) {
		found[places[0]] = problems(f, columns, read)
		places = places[1:]
		if ctx.Err() != nil {
			break
		}
		done += f.Size
		progress.tell(done, total)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	var faults []Fault
	for i, f := range t.Files {
		for _, problem := range found[i] {
			faults = append(faults, Fault{f.Key, problem})
		}
	}
	return faults, nil
}

const lookUpsAtOnce = 16

// lookUp returns, for each file, what is wrong with its presence or size.
func lookUp(ctx context.Context, t *lake.Table) [][]string {
	found := make([][]string, len(t.Files))
	var lookUps errgroup.Group
	lookUps.SetLimit(lookUpsAtOnce)
	for i, f := range t.Files {
		lookUps.Go(func() error {
			chance.Yield(ctx, "look up "+t.Store.URL(f.Key))
			object, err := t.Store.Stat(ctx, f.Key)
			switch {
			case errors.Is(err, store.ErrNotFound):
				found[i] = []string{isMissing}
			case err != nil:
				found[i] = []string{err.Error()}
			case object.Size != f.Size:
				found[i] = []string{fmt.Sprintf("has %d bytes, but the log says %d", object.Size, f.Size)}
			}
			return nil
		})
	}
	_ = lookUps.Wait() // Each error stays with its file.
	return found
}

// problems reads a file, and compares its rows with what the log says of them.
func problems(f lake.File, columns *arrow.Schema, read lake.ReadRows) []string {
	actual := datafile.NewStats(columns, nil)
	err := read(func(batch arrow.RecordBatch, _ []int32) error {
		actual.Observe(batch)
		return nil
	})
	if err != nil {
		return []string{"cannot be read: " + err.Error()}
	}
	stated := f.ParseStats()
	if f.DeletionVector != nil {
		// These may describe only the rows that are left.
		stated.MinValues, stated.MaxValues, stated.NullCount = nil, nil, nil
	}
	return stated.Faults(actual)
}
