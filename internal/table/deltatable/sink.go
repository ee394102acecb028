package deltatable

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/appending"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/digests"
)

// ownerProperty is "true" in a table that Lakehouse created.
const ownerProperty = "lakehouse.table"

// deltaSink appends to a Delta table, and creates or widens it when it must.
// A writer's position is a txn action, until it is retired.
type deltaSink struct {
	table.SinkOptions
	log      *delta.Table
	digests  *digests.Index
	checked  string // the schema string that was last found to have all our columns
	forecast repeatForecast

	imports, followers retired
	countedIdle        time.Time
	sawEarlierWriter   time.Time

	checkpointing appending.Chore
}

func (t *deltaTable) NewSink(options table.SinkOptions) table.Sink {
	log := delta.NewTable(t.log.Store) // It needs no Preserve, since startCheckpoint saves the digests from memory.
	log.KeepTombstones = t.log.KeepTombstones
	return &deltaSink{
		SinkOptions: options, log: log, digests: digests.Follow(log),
		imports: retired{txn: delta.NoWriter + "imports"}, followers: retired{txn: delta.NoWriter + "journals"},
	}
}

func (s *deltaSink) Open(ctx context.Context) error {
	err := s.log.Refresh(ctx)
	if errors.Is(err, delta.ErrLogLost) {
		// Tell the next process, too, how far the log must reach when it is back.
		return errors.Join(err, s.log.SaveMarker(ctx))
	}
	if err != nil {
		return err
	}
	if !s.log.Exists() {
		return s.checkVacant(ctx)
	}
	if _, err := s.widened(ctx); err != nil {
		return err
	}
	if err := s.log.CheckWritable(); err != nil {
		return err
	}
	return errors.Join(s.log.Sync(), s.log.SaveMarker(ctx))
}

var ownFile = regexp.MustCompile(`^(?:[^/]+=[^/]*/)+part-[0-9a-f-]{36}\.zstd\.parquet$`)

// checkVacant looks for files that are not the first ones of a table being created.
func (s *deltaSink) checkVacant(ctx context.Context) error {
	objects, err := s.log.Store.List(ctx, "", true)
	for _, object := range objects {
		if strings.HasPrefix(object.Key, delta.LogFolder+"0") {
			return s.log.Refresh(ctx) // Another writer just made it.
		}
	}
	for _, object := range objects {
		if !ownFile.MatchString(object.Key) && !table.IsHidden(object.Key) {
			return fmt.Errorf("%s has %s and no Delta log: %w", s.log.Store.URL(""), object.Key, table.ErrOtherTable)
		}
	}
	return err
}

// newMetadata returns the metadata that the next commit must carry, or nil if the table is as we need it.
func (s *deltaSink) newMetadata(ctx context.Context) (*delta.Metadata, error) {
	wider, err := s.widened(ctx)
	if err != nil {
		return nil, err
	}
	return cmp.Or(s.StoredIn(*cmp.Or(wider, &s.log.Metadata)), wider), nil
}

// widened returns the metadata with our columns, or nil if the table has them all.
func (s *deltaSink) widened(ctx context.Context) (*delta.Metadata, error) {
	if !s.log.Exists() {
		// Promoted columns may lie past the 32 that readers take statistics of by default.
		properties := map[string]string{ownerProperty: "true", "delta.dataSkippingNumIndexedCols": "-1"}
		if s.log.KeepTombstones > delta.DefaultTombstoneAge {
			hours := int(s.log.KeepTombstones.Hours()) + 1
			properties[delta.TombstoneAgeProperty] = fmt.Sprintf("interval %d hours", hours)
		}
		return delta.NewMetadata(ctx, s.Partitions, properties).WithColumns(s.Schema)
	}
	metadata, url := s.log.Metadata, s.log.Store.URL("")
	if !slices.Equal(metadata.PartitionColumns, s.Partitions) {
		const fault = "%s is partitioned by %q, not %q: %w"
		return nil, fmt.Errorf(fault, url, metadata.PartitionColumns, s.Partitions, table.ErrOtherTable)
	}
	if metadata.SchemaString == s.checked {
		return nil, nil
	}
	have, err := metadata.Schema()
	if err != nil {
		return nil, err
	}
	isShared := func(f arrow.Field) bool { return have.HasField(f.Name) && !slices.Contains(s.Partitions, f.Name) }
	if metadata.Configuration[ownerProperty] == "" && !slices.ContainsFunc(s.Schema.Fields(), isShared) {
		return nil, fmt.Errorf("%s has none of our columns: %w", url, table.ErrOtherTable)
	}
	wider, err := metadata.WithColumns(s.Schema)
	if wider == nil && err == nil {
		s.checked = metadata.SchemaString
	}
	return wider, err
}

func (s *deltaSink) AfterCommit(ctx context.Context) error {
	s.digests.Trim()
	err := errors.Join(s.log.SaveMarker(ctx), s.digests.Unreadable())
	if s.checkpointing.Busy() {
		return err
	}
	return errors.Join(err, s.Wait(), s.retireIfDue(ctx), s.startCheckpoint(ctx))
}

// startCheckpoint starts one if it is due. The digests are saved first.
func (s *deltaSink) startCheckpoint(ctx context.Context) error {
	write := s.log.DueCheckpoint()
	if write == nil && s.digests.JustFilledLog() {
		write = s.log.EarlyCheckpoint()
	}
	if write == nil {
		return nil
	}
	save, err := s.digests.PrepareSave(ctx)
	if err != nil {
		s.log.CheckpointFailed()
		return err
	}
	s.checkpointing.Start(ctx, "checkpoint of "+s.log.Store.URL(""), func(ctx context.Context) error {
		if err := save(ctx); err != nil {
			return err
		}
		return write(ctx)
	})
	return nil
}

func (s *deltaSink) Wait() error {
	err := s.checkpointing.Wait()
	if err != nil {
		s.log.CheckpointFailed()
	}
	return err
}

func (s *deltaSink) State() table.State {
	return table.State{ID: s.log.Metadata.ID, Version: s.log.Version, Files: s.log.FileCount()}
}

func (s *deltaSink) Begin(ingested vector.Day, retry table.Retry) table.PendingCommit {
	style := s.And(table.StyleOf(s.log.Metadata))
	columns := style.ColumnsInFiles(s.Schema, s.Partitions)
	return &pendingCommit{
		deltaSink: s, ingested: ingested, retry: retry,
		style: style, format: appending.FreshFormat(columns, style.FileOptions(columns)),
		tableID: s.log.LastSeenID(), appendLock: make(chan struct{}, 1), offeredAs: -1,
	}
}
