package lake

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"

	"github.com/otel-lakehouse/lakehouse/internal/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/delta"
	"github.com/otel-lakehouse/lakehouse/internal/store"
	"github.com/otel-lakehouse/lakehouse/internal/vector"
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
	if err := s.table.Refresh(ctx); err != nil {
		return err
	}
	if !s.table.Exists() {
		return s.checkVacant(ctx)
	}
	if _, err := s.widened(s.table.Snapshot); err != nil {
		return err
	}
	if err := s.table.CheckWritable(); err != nil {
		return err
	}
	return s.table.Settle()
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
func (s *DeltaSink) widened(snapshot *delta.Snapshot) (*delta.Metadata, error) {
	metadata := snapshot.Metadata
	if !snapshot.Exists() {
		// Promoted columns may lie past the 32 that readers take statistics of by default.
		properties := map[string]string{ownerProperty: "true", "delta.dataSkippingNumIndexedCols": "-1"}
		if keep := s.table.KeepTombstones; keep > delta.DefaultTombstoneAge {
			properties[delta.TombstoneAgeProperty] = fmt.Sprintf("interval %d hours", int(keep.Hours())+1)
		}
		return delta.NewMetadata(s.partitions, properties).WithColumns(s.schema)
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
func (s *DeltaSink) Tidy(ctx context.Context) error { return s.table.CheckpointIfDue(ctx) }

// State implements Sink.
func (s *DeltaSink) State() State { return State{s.table.Version, s.table.FileCount()} }

// Draft implements Sink.
func (s *DeltaSink) Draft(ingested vector.Day, retry Retry) Draft {
	return &deltaDraft{sink: s, ingested: ingested, retry: retry, columns: Without(s.schema, s.partitions)}
}

const (
	// Rows of further partitions go straight to files of their own.
	maxOpenFiles = 8
	maxAdds      = 1000
)

type deltaDraft struct {
	sink     *DeltaSink
	ingested vector.Day
	retry    Retry
	columns  *arrow.Schema

	open  []*partitionFile
	adds  []*delta.Add
	rows  int64
	began time.Time // the first upload
}

type partitionFile struct {
	*bufferedFile
	values []string
}

// Row numbers are reused from batch to batch. One slice is kept, not one for each table.
var idleNumbers = make(chan []int32, 1)

func (d *deltaDraft) Write(ctx context.Context, batch arrow.RecordBatch) error {
	var numbers []int32
	select {
	case numbers = <-idleNumbers:
	default:
	}
	numbers = vector.Sequence(numbers, int(batch.NumRows()))
	defer func() {
		select {
		case idleNumbers <- numbers:
		default:
		}
	}()
	for _, group := range partition(batch, numbers, d.sink.partitions) {
		at := slices.IndexFunc(d.open, func(f *partitionFile) bool { return slices.Equal(f.values, group.values) })
		if at < 0 {
			file, err := newBufferedFile(d.columns)
			if err != nil {
				return err
			}
			at, d.open = len(d.open), append(d.open, &partitionFile{file, group.values})
		}
		if err := d.open[at].Write(batch, group.rows); err != nil {
			return err
		}
		var held int64
		for _, f := range d.open {
			held += f.Size()
		}
		if at == maxOpenFiles || held >= draftBytes {
			if err := d.upload(ctx, at); err != nil {
				return err
			}
		}
	}
	d.rows += batch.NumRows()
	return nil
}

type rowGroup struct {
	values []string
	rows   []int32
}

// partition groups rows by their values in the partition columns.
func partition(batch arrow.RecordBatch, numbers []int32, names []string) []*rowGroup {
	var groups []*rowGroup
	byKey := map[string]*rowGroup{}
	for len(numbers) > 0 {
		first, run := int(numbers[0]), len(numbers)
		values := make([]string, len(names))
		for i, name := range names {
			column := vector.Named(batch, name)
			if column.DataType().ID() == arrow.DATE32 {
				days := arrow.GetValues[int32](column.Data(), 1)[first:]
				values[i], run = vector.Day(days[0]).String(), lengthOfRun(run, func(at int) bool { return days[at] == days[0] })
			} else {
				values[i] = strings.Clone(vector.Text(column, first))
				run = lengthOfRun(run, func(at int) bool { return vector.Text(column, first+at) == values[i] })
			}
		}
		if key := strings.Join(values, "/"); byKey[key] == nil {
			byKey[key] = &rowGroup{values, numbers[:run:run]}
			groups = append(groups, byKey[key])
		} else {
			byKey[key].rows = append(byKey[key].rows, numbers[:run]...)
		}
		numbers = numbers[run:]
	}
	return groups
}

func lengthOfRun(limit int, same func(int) bool) int {
	run := 1
	for run < limit && same(run) {
		run++
	}
	return run
}

// NewFileKey names a new data file in a partition.
func NewFileKey(partitions []string, values map[string]*string) string {
	key := ""
	for _, name := range partitions {
		value := "__HIVE_DEFAULT_PARTITION__"
		if v := values[name]; v != nil && *v != "" {
			value = strings.ReplaceAll(url.QueryEscape(*v), "+", "%20")
		}
		key += name + "=" + value + "/"
	}
	return key + "part-" + uuid.NewString() + ".zstd.parquet"
}

// NewAdd describes a finished data file.
func NewAdd(key string, values, tags map[string]*string, file *datafile.Writer) *delta.Add {
	return &delta.Add{
		Path: delta.EncodePath(key), PartitionValues: values, Tags: tags, Size: file.Size(),
		ModificationTime: time.Now().UnixMilli(), Stats: delta.EncodeStats(file.Stats()),
	}
}

func (d *deltaDraft) upload(ctx context.Context, at int) error {
	file := d.open[at]
	d.open = slices.Delete(d.open, at, at+1)
	if err := file.Close(nil); err != nil {
		return err
	}
	values := map[string]*string{}
	for i, name := range d.sink.partitions {
		values[name] = &file.values[i]
	}
	var key string
	err := d.retry(ctx, func() error {
		if len(d.adds) == 0 {
			d.began, key = time.Now(), "" // A new name, since an earlier attempt's file may be old by now.
		}
		if key == "" {
			key = NewFileKey(d.sink.partitions, values)
		}
		return d.sink.table.Store.Put(ctx, key, file.content)
	})
	d.adds = append(d.adds, NewAdd(key, values, map[string]*string{IngestDayTag: new(d.ingested.String())}, file.Writer))
	return err
}

func (d *deltaDraft) Due() bool {
	return len(d.adds) >= maxAdds || len(d.adds) > 0 && Age(d.began) > MaxDraftAge/3
}

func (d *deltaDraft) Commit(ctx context.Context, step Step) (receipt Receipt, _ error) {
	for len(d.open) > 0 {
		if err := d.upload(ctx, 0); err != nil {
			return receipt, err
		}
	}
	for _, add := range d.adds {
		receipt.Files, receipt.Bytes = receipt.Files+1, receipt.Bytes+add.Size
	}
	change := delta.Change{
		Operation: "WRITE", Parameters: map[string]string{"mode": "Append"}, Add: d.adds, Txns: map[string]int64{step.Writer: step.To},
		Metrics: map[string]int64{"numFiles": int64(receipt.Files), "numOutputRows": d.rows, "numOutputBytes": receipt.Bytes},
	}
	for writer, position := range step.Also {
		change.Txns[writer] = position
	}
	plan := func(snapshot *delta.Snapshot) (_ *delta.Change, err error) {
		switch position := snapshot.Txns[step.Writer].Version; {
		case position == step.To:
			return nil, nil
		case position != step.From:
			return nil, ErrMoved
		case len(d.adds) > 0 && Age(d.began) > MaxDraftAge:
			return nil, ErrStale
		}
		change.Metadata, err = d.sink.widened(snapshot)
		return &change, err
	}
	err := d.retry(ctx, func() error {
		conflicts, err := d.sink.table.Commit(ctx, plan)
		receipt.Conflicts += conflicts
		return err
	})
	return receipt, err
}
