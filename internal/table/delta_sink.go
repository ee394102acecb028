package lake

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// Tags of an add action. The archival job goes by them, and compaction keeps them true.
const (
	// IngestDayTag gives the ingest date of all the file's rows.
	IngestDayTag = "lakehouse.ingestDate"
	// NewestTag gives, in Unix milliseconds, when the newest of its rows was first written.
	NewestTag = "lakehouse.newest"
)

// Newest returns when the newest of a file's rows was first written, in Unix milliseconds.
func (f File) Newest() int64 {
	if millis, err := strconv.ParseInt(f.Tag(NewestTag), 10, 64); err == nil {
		return millis
	}
	return f.ModificationTime
}

const ownerProperty = "lakehouse.table"

// DeltaSink appends to a Delta table, and creates or widens it when it must.
type DeltaSink struct {
	table      *delta.Table
	schema     *arrow.Schema
	partitions []string

	checked string // the schema string that was last found to have all our columns
}

// NewDeltaSink returns a sink for the table in a folder. Partition columns are dates or strings.
func NewDeltaSink(folder store.Store, schema *arrow.Schema, partitions []string, keepTombstones time.Duration) *DeltaSink {
	table := delta.NewTable(folder)
	table.KeepTombstones = keepTombstones
	return &DeltaSink{table: table, schema: schema, partitions: partitions}
}

var ownFile = regexp.MustCompile(`^(?:[^/]+=[^/]*/)+part-[0-9a-f-]{36}\.zstd\.parquet$`)

// Open implements Sink.
func (s *DeltaSink) Open(ctx context.Context) error {
	err := s.table.Refresh(ctx)
	if errors.Is(err, delta.ErrLogLost) {
		// Tell the next process, too, how far the log must reach when it is back.
		return errors.Join(err, s.table.SaveMarker(ctx))
	}
	if err != nil {
		return err
	}
	if !s.table.Exists() {
		return s.checkVacant(ctx)
	}
	if _, err := s.widened(ctx, s.table.Snapshot); err != nil {
		return err
	}
	if err := s.table.CheckWritable(); err != nil {
		return err
	}
	return errors.Join(s.table.Settle(), s.table.SaveMarker(ctx))
}

// checkVacant looks for files that are not the first ones of a table being created.
func (s *DeltaSink) checkVacant(ctx context.Context) error {
	objects, err := s.table.Store.List(ctx, "", true)
	for _, object := range objects {
		if strings.HasPrefix(object.Key, delta.LogFolder+"0") {
			return s.table.Refresh(ctx) // Another writer just made it.
		}
	}
	for _, object := range objects {
		if !ownFile.MatchString(object.Key) && !hidden(object.Key) {
			return fmt.Errorf("%s has %s and no Delta log: %w", s.table.Store.URL(""), object.Key, ErrOtherTable)
		}
	}
	return err
}

// Ours reports whether Lakehouse created a table.
func Ours(s *delta.Snapshot) bool { return s.Metadata.Configuration[ownerProperty] != "" }

// widened returns the metadata that the next commit must carry, or nil.
func (s *DeltaSink) widened(ctx context.Context, snapshot *delta.Snapshot) (*delta.Metadata, error) {
	metadata := snapshot.Metadata
	if !snapshot.Exists() {
		// Promoted columns may lie past the 32 that readers take statistics of by default.
		properties := map[string]string{ownerProperty: "true", "delta.dataSkippingNumIndexedCols": "-1"}
		if keep := s.table.KeepTombstones; keep > delta.DefaultTombstoneAge {
			properties[delta.TombstoneAgeProperty] = fmt.Sprintf("interval %d hours", int(keep.Hours())+1)
		}
		return delta.NewMetadata(ctx, s.partitions, properties).WithColumns(s.schema)
	}
	if !slices.Equal(metadata.PartitionColumns, s.partitions) {
		return nil, fmt.Errorf("%s is partitioned by %q, not %q: %w", s.table.Store.URL(""), metadata.PartitionColumns, s.partitions, ErrOtherTable)
	}
	if metadata.SchemaString == s.checked {
		return nil, nil
	}
	have, err := metadata.Schema()
	if err != nil {
		return nil, err
	}
	shared := slices.ContainsFunc(Without(s.schema, s.partitions).Fields(), func(f arrow.Field) bool { return have.HasField(f.Name) })
	if !shared && !Ours(snapshot) {
		return nil, fmt.Errorf("%s has none of our columns: %w", s.table.Store.URL(""), ErrOtherTable)
	}
	wider, err := metadata.WithColumns(s.schema)
	if wider == nil && err == nil {
		s.checked = metadata.SchemaString
	}
	return wider, err
}

// Position implements Sink.
func (s *DeltaSink) Position(_ context.Context, writer string) (int64, error) {
	return s.table.Txns[writer].Version, nil
}

// Tidy implements Sink.
func (s *DeltaSink) Tidy(ctx context.Context) error {
	return errors.Join(s.table.SaveMarker(ctx), s.table.CheckpointIfDue(ctx))
}

// State implements Sink.
func (s *DeltaSink) State() State {
	return State{ID: s.table.Metadata.ID, Version: s.table.Version, Files: s.table.FileCount()}
}

// Draft implements Sink.
func (s *DeltaSink) Draft(ingested vector.Day, retry Retry) Draft {
	return &deltaDraft{
		sink: s, ingested: ingested, retry: retry, columns: Without(s.schema, s.partitions), tableID: s.table.LastSeenID(),
	}
}

// NewAdd describes a finished data file.
func NewAdd(key string, values, tags map[string]*string, file *datafile.Writer) *delta.Add {
	return &delta.Add{
		Path: delta.EncodePath(key), PartitionValues: values, Tags: tags, Size: file.Size(),
		ModificationTime: time.Now().UnixMilli(), Stats: delta.EncodeStats(file.Stats()),
	}
}
