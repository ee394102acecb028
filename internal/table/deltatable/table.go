// Package deltatable is the table.Versioned whose files are listed in a Delta log. Package delta has the protocol.
package deltatable

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/digests"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// The tags of an add action. The archival job goes by the first two, and compaction keeps them true.
const (
	ingestDayTag = "lakehouse.ingestDate" // File.IngestDay
	newestTag    = "lakehouse.newest"     // File.Newest, in Unix milliseconds
	tierTag      = "lakehouse.tier"       // File.Tier
	joinedTag    = "lakehouse.joined"     // "true" for File.Joined
	icebergTag   = "lakehouse.forIceberg" // "true" for File.ForIceberg
	indexTag     = "lakehouse.index"      // File.Index
	seriesTag    = "lakehouse.series"     // File.Series
)

// IsIngested reports whether Lakehouse ingested all the rows of a file.
func IsIngested(add *delta.Add) bool { return add.Tag(ingestDayTag) != "" }

// WithoutIndex returns an action, which may be nil, without its tag for the index.
// That may hold hashes of the file's values, which a copy of the log must not keep past an erasure.
func WithoutIndex(add *delta.Add) *delta.Add {
	if add == nil || add.Tags[indexTag] == nil {
		return add
	}
	stripped := *add
	stripped.Tags = maps.Clone(add.Tags)
	delete(stripped.Tags, indexTag)
	return &stripped
}

// IsReplacement reports whether Lakehouse made a file from others.
func IsReplacement(add *delta.Add) bool { return add.Tag(tierTag) != "" }

// IsOwn reports whether Lakehouse wrote a file, and so its statistics.
func IsOwn(add *delta.Add) bool { return IsIngested(add) || IsReplacement(add) }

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

func fileOf(key string, add *delta.Add) table.File {
	f := table.File{
		Key: key, Size: add.Size, Written: time.UnixMilli(add.ModificationTime),
		IngestDay:       table.ParseDay(add.Tag(ingestDayTag)),
		PartitionValues: add.PartitionValues, StatsJSON: add.Stats, Deletions: add.DeletionVector, Path: add.Path,
	}
	f.Newest = f.Written
	if millis, err := strconv.ParseInt(add.Tag(newestTag), 10, 64); err == nil {
		f.Newest = time.UnixMilli(millis)
	}
	f.Tier, _ = strconv.Atoi(add.Tag(tierTag)) // A fresh file has no such tag.
	f.Joined = add.Tag(joinedTag) == "true"
	f.ForIceberg = add.Tag(icebergTag) == "true"
	f.Index, f.Series = add.Tag(indexTag), add.Tag(seriesTag)
	return f
}

// newFile describes a data file that has just been written.
func newFile(
	key string, partition map[string]*string, day vector.Day, style table.Style, written *datafile.Writer,
) table.File {
	stats := *written.Stats()
	stats.Columns = slices.DeleteFunc(slices.Clone(stats.Columns), func(c datafile.ColumnStats) bool {
		_, isPartition := partition[c.Name] // Delta keeps no statistics of those.
		return isPartition
	})
	return table.File{
		Key: key, Size: written.Size(), Written: time.Now(), IngestDay: day, ForIceberg: style.Iceberg,
		PartitionValues: partition, StatsJSON: delta.EncodeStats(&stats), Path: delta.EncodePath(key),
		Index: written.Index().String(), Series: written.Series(),
	}
}

// addOf is the reverse of fileOf.
func addOf(f table.File) *delta.Add {
	tags := map[string]*string{}
	if f.IngestDay != table.NoDay {
		tags[ingestDayTag] = new(f.IngestDay.String())
	}
	if f.Tier > 0 {
		tags[tierTag] = new(strconv.Itoa(f.Tier))
		tags[newestTag] = new(strconv.FormatInt(f.Newest.UnixMilli(), 10))
	}
	if f.ForIceberg {
		tags[icebergTag] = new("true")
	}
	if f.Joined {
		tags[joinedTag] = new("true")
	}
	if f.Index != "" {
		tags[indexTag] = new(f.Index)
	}
	if f.Series != "" {
		tags[seriesTag] = new(f.Series)
	}
	return &delta.Add{
		Path: f.Path, PartitionValues: f.PartitionValues, Size: f.Size, ModificationTime: f.Written.UnixMilli(),
		Stats: f.StatsJSON, Tags: tags, DeletionVector: f.Deletions,
	}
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
