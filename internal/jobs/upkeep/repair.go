package upkeep

import (
	"context"
	"slices"

	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// Repair takes the files that Verify found missing out of the table, so that it can be read
// again. It returns those that it took out. Their rows are lost.
func Repair(ctx context.Context, table *delta.Table, faults []Fault) (removed []lake.File, _ error) {
	missing := map[string]bool{}
	for _, fault := range faults {
		missing[fault.File] = missing[fault.File] || fault.Problem == isMissing
	}
	t, err := view(ctx, table)
	if err != nil {
		return nil, err
	}
	// A file that is no longer live was compacted and vacuumed while Verify ran.
	removed = slices.DeleteFunc(t.Files, func(f lake.File) bool { return !missing[f.Key] })
	_, err = table.Commit(ctx, func(s *delta.Snapshot) (*delta.Change, error) {
		change := &delta.Change{Operation: "FSCK"}
		for _, f := range removed {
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
		return nil, err
	}
	return removed, nil
}
