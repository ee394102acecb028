package upkeep

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/lake"
	"github.com/otel-lakehouse/lakehouse/internal/store"
)

// Fault is something wrong with a live file.
type Fault struct{ File, Problem string }

// Verify reads every live file, and checks its presence, size, rows and statistics.
func Verify(ctx context.Context, t *lake.Table, progress Progress) ([]Fault, error) {
	var faults []Fault
	done, total := int64(0), sizeOf(t.Files)
	for _, f := range t.Files {
		for _, problem := range problems(ctx, t, f) {
			faults = append(faults, Fault{f.Key, problem})
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		done += f.Size
		progress.tell(done, total)
	}
	return faults, nil
}

func problems(ctx context.Context, t *lake.Table, f lake.File) []string {
	object, err := t.Store.Stat(ctx, f.Key)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return []string{"is missing"}
	case err != nil:
		return []string{err.Error()}
	case object.Size != f.Size:
		return []string{fmt.Sprintf("has %d bytes, but the log says %d", object.Size, f.Size)}
	}
	columns := lake.Without(t.Schema, t.Partitions)
	actual := datafile.NewStats(columns, nil)
	err = t.Scan(ctx, f, columns, nil, func(batch arrow.RecordBatch, _ []int32) error {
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
