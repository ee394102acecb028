package upkeep

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// Guard returns those of a table's expired files that may go. A nil Guard lets all go.
type Guard func(ctx context.Context, t *lake.Table, expired []lake.File) ([]lake.File, error)

func (g Guard) filter(ctx context.Context, t *lake.Table, expired []lake.File) ([]lake.File, error) {
	if g == nil || len(expired) == 0 {
		return expired, nil
	}
	return g(ctx, t, expired)
}

// firstKept is the oldest day that is not wholly older than the retention.
func firstKept(retention time.Duration) vector.Day { return vector.DayOf(time.Now().Add(-retention)) }

// Expire removes the files of the days that are older than the retention.
func Expire(ctx context.Context, table *delta.Table, retention time.Duration, guard Guard) (Outcome, error) {
	t, err := view(ctx, table)
	if err != nil {
		return Outcome{}, err
	}
	kept := firstKept(retention)
	expired, err := guard.filter(ctx, t, slices.DeleteFunc(slices.Clone(t.Files), func(f lake.File) bool {
		day, err := vector.ParseDay(f.Partition(rows.DateColumn))
		return err != nil || day >= kept
	}))
	if err != nil || len(expired) == 0 {
		return Outcome{}, err
	}
	_, err = table.Commit(ctx, func(s *delta.Snapshot) (*delta.Change, error) {
		change := &delta.Change{Operation: "DELETE", Parameters: map[string]string{"predicate": rows.DateColumn + " < '" + kept.String() + "'"}}
		for _, f := range expired {
			if s.IsLive(f.Add) {
				change.Remove = append(change.Remove, f.Add)
			}
		}
		if len(change.Remove) == 0 {
			return nil, nil
		}
		change.Metrics = map[string]int64{"numRemovedFiles": int64(len(change.Remove))}
		return change, nil
	})
	if err != nil {
		return Outcome{}, err
	}
	return Outcome{Removed: len(expired), RemovedBytes: sizeOf(expired)}, table.CheckpointIfDue(ctx)
}

// ExpireArchive deletes an archived table's ingest days that are older than the retention.
func ExpireArchive(ctx context.Context, root store.Store, name string, retention time.Duration, guard Guard) (outcome Outcome, _ error) {
	days, err := hive.Days(ctx, root, name)
	for _, day := range days {
		if day >= firstKept(retention) {
			break
		}
		t, err := lake.OpenArchive(ctx, root, lake.Ref{Folder: name, Name: name, Format: lake.Hive}, hive.DayFolder(name, day), time.Time{})
		if err != nil {
			return outcome, err
		}
		expired, err := guard.filter(ctx, t, t.Files)
		for _, f := range expired {
			if err = errors.Join(err, t.Store.Delete(ctx, f.Key)); err != nil {
				break
			}
			outcome.Removed, outcome.RemovedBytes = outcome.Removed+1, outcome.RemovedBytes+f.Size
		}
		if err != nil {
			return outcome, err
		}
	}
	return outcome, err
}
