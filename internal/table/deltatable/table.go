// Package deltatable is the table.Versioned whose files are listed in a Delta log. Package delta has the protocol.
package deltatable

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/digests"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// deltaTable is a Table whose files are listed in a Delta log.
type deltaTable struct {
	ref       table.Ref
	log       *delta.Table
	refreshed time.Time
}

// New returns the Delta table of the lake under root. It makes no request.
// The table remembers its removed files for at least vacuumAfter.
func New(root store.Store, ref table.Ref, vacuumAfter time.Duration) table.Versioned {
	log := delta.NewTable(store.Sub(root, ref.Folder))
	log.KeepTombstones, log.Preserve = vacuumAfter, digests.SaveBefore
	return &deltaTable{ref: ref, log: log}
}

func (t *deltaTable) Fork() table.Versioned {
	return &deltaTable{ref: t.ref, log: t.log.Fork(), refreshed: t.refreshed}
}

func (t *deltaTable) refresh(ctx context.Context) error {
	t.refreshed = time.Now()
	return t.log.Refresh(ctx)
}

func (t *deltaTable) Snapshot(ctx context.Context, view table.View) (*table.Snapshot, error) {
	if err := t.refresh(ctx); err != nil {
		return nil, err
	}
	if !t.log.Exists() {
		return nil, table.ErrEmpty
	}
	if view.ForChange {
		if err := t.log.CheckWritable(); err != nil {
			return nil, err
		}
	}
	lastCommit, err := t.log.LastCommit(ctx)
	if err != nil {
		return nil, err
	}
	if !view.AsOf.IsZero() && view.AsOf.Before(lastCommit) {
		return t.pastSnapshot(ctx, view)
	}
	return t.describe(t.log.Snapshot, view, lastCommit)
}

func (t *deltaTable) pastSnapshot(ctx context.Context, view table.View) (*table.Snapshot, error) {
	past, err := t.log.SnapshotAt(ctx, view.AsOf)
	if err != nil {
		return nil, err
	}
	if !past.Exists() {
		past.Metadata = t.log.Metadata // It is shown with today's columns, and no rows.
	}
	return t.describe(past, view, time.Time{})
}

// describe turns the state of the log into a Snapshot.
func (t *deltaTable) describe(state *delta.Snapshot, view table.View, lastCommit time.Time) (*table.Snapshot, error) {
	schema, err := state.Metadata.Schema()
	if err := errors.Join(state.CheckReadable(), err); err != nil {
		return nil, err
	}
	statsColumns, err := state.Metadata.StatsColumns()
	if err != nil {
		return nil, err
	}
	s := &table.Snapshot{
		Ref: t.ref, Store: t.log.Store,
		Partitions: state.Metadata.PartitionColumns, Version: state.Version, LastCommit: lastCommit,
		Style: table.StyleOf(state.Metadata), StatsColumns: statsColumns, Collectors: map[string]time.Time{},
	}
	for id, txn := range state.Txns {
		if at, isKnown := txn.CollectorsCommit(); isKnown {
			s.Collectors[id] = at
		}
	}
	var dateColumn string
	for _, field := range schema.Fields() {
		if field.Type.ID() == arrow.DATE32 && slices.Contains(s.Partitions, field.Name) {
			dateColumn = field.Name
		}
		if delta.HasVariant(field.Type) {
			s.Unreadable = append(s.Unreadable, field.Name)
		}
	}
	s.Schema = role.FromNames(table.Without(schema, s.Unreadable...))
	tableURL := s.Store.URL("")
	for _, add := range state.Files() {
		key, err := add.Key(tableURL)
		if err != nil {
			return nil, err
		}
		f := fileOf(key, add)
		f.Date = table.ParseDay(f.Partition(dateColumn))
		if view.Dates == nil || f.Date != table.NoDay && view.Dates(f.Date) {
			s.Files = append(s.Files, f)
		}
	}
	return s, nil
}

func (t *deltaTable) AddColumns(ctx context.Context, columns *arrow.Schema) error {
	_, err := t.log.Commit(ctx, func(s *delta.Snapshot) (*delta.Change, error) {
		if !s.Exists() {
			return nil, nil
		}
		wider, err := s.Metadata.WithExactColumns(columns)
		if wider == nil {
			return nil, err
		}
		return &delta.Change{Operation: "ADD COLUMNS", Metadata: wider}, err
	})
	return err
}
