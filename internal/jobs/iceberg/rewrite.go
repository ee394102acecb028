package iceberg

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
)

// prepareTable returns the table once a mirror can show it: its new files suit
// Iceberg's engines, and no file has a deletion vector, which format 2 cannot express.
func (m *Mirror) prepareTable(ctx context.Context) (*delta.Table, error) {
	log := delta.NewTable(m.folder)
	if err := log.Refresh(ctx); err != nil {
		return nil, err
	}
	if !log.Exists() {
		return nil, table.ErrEmpty
	}
	_, err := log.Commit(ctx, func(s *delta.Snapshot) (*delta.Change, error) {
		metadata := table.Style{Iceberg: true}.StoredIn(s.Metadata)
		if metadata == nil || !s.Exists() {
			return nil, nil
		}
		return &delta.Change{Operation: "SET TBLPROPERTIES", Metadata: metadata}, nil
	})
	hasVectors := func() bool {
		return slices.ContainsFunc(log.Files(), func(add *delta.Add) bool { return add.DeletionVector != nil })
	}
	if err != nil || !hasVectors() {
		return log, err
	}
	if _, err := m.rewrite(ctx, table.File.HasDeletions, nil); err != nil {
		return nil, fmt.Errorf("the mirror is held back, since a file with deleted rows was not rewritten: %w", err)
	}
	if err := log.Refresh(ctx); err != nil {
		return nil, err
	}
	if hasVectors() {
		return nil, errors.New("the mirror is held back, since more rows were deleted while their files were rewritten")
	}
	return log, log.Sync()
}

// RewriteOldFiles writes anew each file that is not in the style for Iceberg, and returns their number.
// The table must have a mirror, which is to be published afterwards.
func (m *Mirror) RewriteOldFiles(ctx context.Context, progress table.Progress) (int, error) {
	if _, err := m.prepareTable(ctx); err != nil {
		return 0, err
	}
	return m.rewrite(ctx, func(f table.File) bool { return !f.ForIceberg }, progress)
}

func (m *Mirror) rewrite(ctx context.Context, wanted func(table.File) bool, progress table.Progress) (int, error) {
	t := laketable.New(m.root, m.ref, 0)
	from, err := t.Snapshot(ctx, table.View{ForChange: true})
	if err != nil {
		return 0, err
	}
	files := table.Select(from.Files, wanted)
	for i, f := range files {
		if err := from.CheckCopy(f); err != nil {
			return i, err
		}
		_, err := t.Rewrite(ctx, table.Rewrite{
			From: from, Inputs: []table.File{f}, Edit: attribute.FillMissing(from), Tier: max(f.Tier, 1),
		})
		if err != nil && !errors.Is(err, table.ErrOvertaken) {
			return i, err
		}
		progress.Tell(int64(i+1), int64(len(files)))
	}
	return len(files), nil
}
