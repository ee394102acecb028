package table

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// The tags of an add action. The archival job goes by the first two, and compaction keeps them true.
const (
	ingestDayTag = "lakehouse.ingestDate" // File.IngestDay
	newestTag    = "lakehouse.newest"     // File.Newest, in Unix milliseconds
	tierTag      = "lakehouse.tier"       // File.Tier
	joinedTag    = "lakehouse.joined"     // "true" for File.Joined
	icebergTag   = "lakehouse.forIceberg" // "true" for File.ForIceberg
)

// IsIngested reports whether Lakehouse ingested all the rows of a file.
func IsIngested(add *delta.Add) bool { return add.Tag(ingestDayTag) != "" }

// IsReplacement reports whether Lakehouse made a file from others.
func IsReplacement(add *delta.Add) bool { return add.Tag(tierTag) != "" }

// IsOwn reports whether Lakehouse wrote a file, and so its statistics.
func IsOwn(add *delta.Add) bool { return IsIngested(add) || IsReplacement(add) }

// deltaTable is a Table whose files are listed in a Delta log.
type deltaTable struct {
	ref       Ref
	log       *delta.Table
	refreshed time.Time
}

func (t *deltaTable) refresh(ctx context.Context) error {
	t.refreshed = time.Now()
	return t.log.Refresh(ctx)
}

func (t *deltaTable) Snapshot(ctx context.Context, view View) (*Snapshot, error) {
	if err := t.refresh(ctx); err != nil {
		return nil, err
	}
	if !t.log.Exists() {
		return nil, ErrEmpty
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

func (t *deltaTable) pastSnapshot(ctx context.Context, view View) (*Snapshot, error) {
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
func (t *deltaTable) describe(state *delta.Snapshot, view View, lastCommit time.Time) (*Snapshot, error) {
	schema, err := state.Metadata.Schema()
	if err := errors.Join(state.CheckReadable(), err); err != nil {
		return nil, err
	}
	statsColumns, err := state.Metadata.StatsColumns()
	if err != nil {
		return nil, err
	}
	s := &Snapshot{
		Ref: t.ref, Store: t.log.Store,
		Partitions: state.Metadata.PartitionColumns, Version: state.Version, LastCommit: lastCommit,
		Style: styleOf(state.Metadata), statsColumns: statsColumns,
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
	s.Schema = role.FromNames(Without(schema, s.Unreadable...))
	tableURL := s.Store.URL("")
	for _, add := range state.Files() {
		key, err := add.Key(tableURL)
		if err != nil {
			return nil, err
		}
		f := fileOf(key, add)
		f.Date = parseDay(f.Partition(dateColumn))
		if view.Dates == nil || f.Date != NoDay && view.Dates(f.Date) {
			s.Files = append(s.Files, f)
		}
	}
	return s, nil
}

func fileOf(key string, add *delta.Add) File {
	f := File{
		Key: key, Size: add.Size, Written: time.UnixMilli(add.ModificationTime),
		IngestDay: parseDay(add.Tag(ingestDayTag)),
		partition: add.PartitionValues, stats: add.Stats, deletions: add.DeletionVector, path: add.Path,
	}
	f.Newest = f.Written
	if millis, err := strconv.ParseInt(add.Tag(newestTag), 10, 64); err == nil {
		f.Newest = time.UnixMilli(millis)
	}
	f.Tier, _ = strconv.Atoi(add.Tag(tierTag)) // A fresh file has no such tag.
	f.Joined = add.Tag(joinedTag) == "true"
	f.ForIceberg = add.Tag(icebergTag) == "true"
	return f
}

// newFile describes a data file that has just been written.
func newFile(key string, partition map[string]*string, day vector.Day, style Style, written *datafile.Writer) File {
	stats := *written.Stats()
	stats.Columns = slices.DeleteFunc(slices.Clone(stats.Columns), func(c datafile.ColumnStats) bool {
		_, isPartition := partition[c.Name] // Delta keeps no statistics of those.
		return isPartition
	})
	return File{
		Key: key, Size: written.Size(), Written: time.Now(), IngestDay: day, ForIceberg: style.Iceberg,
		partition: partition, stats: delta.EncodeStats(&stats), path: delta.EncodePath(key),
	}
}

// action is the reverse of fileOf.
func (f File) action() *delta.Add {
	tags := map[string]*string{}
	if f.IngestDay != NoDay {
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
	return &delta.Add{
		Path: f.path, PartitionValues: f.partition, Size: f.Size, ModificationTime: f.Written.UnixMilli(),
		Stats: f.stats, Tags: tags, DeletionVector: f.deletions,
	}
}
