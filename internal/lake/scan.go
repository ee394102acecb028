package lake

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/otel-lakehouse/lakehouse/internal/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/rows"
	"github.com/otel-lakehouse/lakehouse/internal/store"
	"github.com/otel-lakehouse/lakehouse/internal/vector"
)

// A file up to this size is fetched in one request when most of it is wanted.
const wholeFileLimit = 16 << 20

// OpenFile reads a file's footer. Whole says that most of the file will be read.
func (t *Table) OpenFile(ctx context.Context, f File, whole bool) (_ *datafile.Reader, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", t.Store.URL(f.Key), err)
		}
	}()
	var source parquet.ReaderAtSeeker = store.RandomAccess(ctx, t.Store, f.Key, f.Size)
	if whole && f.Size <= wholeFileLimit {
		data, err := store.Get(ctx, t.Store, f.Key)
		if err != nil {
			return nil, err
		}
		source = bytes.NewReader(data)
	}
	return datafile.Open(source)
}

// Visit receives a batch, and the numbers of its rows that are not deleted.
// Both last only for the call, and it may reorder or cut the numbers.
type Visit func(batch arrow.RecordBatch, live []int32) error

// Scan reads the wanted columns of a file, partition columns included. Match may be nil.
func (t *Table) Scan(ctx context.Context, f File, want *arrow.Schema, match *datafile.Match, visit Visit) error {
	reader, err := t.OpenFile(ctx, f, match == nil && 2*want.NumFields() > t.Schema.NumFields())
	if err != nil {
		return err
	}
	deleted := roaring64.New()
	if f.DeletionVector != nil {
		if deleted, err = f.DeletionVector.Read(ctx, t.Store); err != nil {
			return fmt.Errorf("%s: %w", t.Store.URL(f.Key), err)
		}
	}
	if f.Excluded != nil {
		deleted.Or(f.Excluded)
	}
	var live []int32
	var visitErr error
	err = reader.Scan(ctx, want, match, func(batch arrow.RecordBatch, first int64) error {
		batch, err := t.withPartitions(batch, f)
		if err != nil {
			return err
		}
		if live = vector.Sequence(live, int(batch.NumRows())); !deleted.IsEmpty() {
			live = slices.DeleteFunc(live, func(row int32) bool { return deleted.Contains(uint64(first) + uint64(row)) })
		}
		visitErr = visit(batch, live)
		return visitErr
	})
	if err != nil && visitErr == nil {
		return fmt.Errorf("%s: %w", t.Store.URL(f.Key), err)
	}
	return err
}

func (t *Table) withPartitions(batch arrow.RecordBatch, f File) (arrow.RecordBatch, error) {
	columns := slices.Clone(batch.Columns())
	for _, name := range t.Partitions {
		at := batch.Schema().FieldIndices(name)
		if len(at) == 0 || f.Partition(name) == "" {
			continue
		}
		b := array.NewBuilder(memory.DefaultAllocator, columns[at[0]].DataType())
		if err := b.AppendValueFromString(f.Partition(name)); err != nil {
			return nil, fmt.Errorf("partition value of %s: %w", name, err)
		}
		repeated := b.NewArray()
		for int64(repeated.Len()) < batch.NumRows() {
			var err error
			if repeated, err = array.Concatenate([]arrow.Array{repeated, repeated}, memory.DefaultAllocator); err != nil {
				return nil, err
			}
		}
		columns[at[0]] = array.NewSlice(repeated, 0, batch.NumRows())
	}
	return array.NewRecordBatch(batch.Schema(), columns, batch.NumRows()), nil
}

// Period is a span of event time, from Since up to but not including Until.
// A zero end is open.
type Period struct{ Since, Until time.Time }

// Overlaps reports whether any moment from first to last lies in the period.
func (p Period) Overlaps(first, last time.Time) bool {
	return (p.Since.IsZero() || !last.Before(p.Since)) && (p.Until.IsZero() || first.Before(p.Until))
}

// TimeColumn returns the column that a period applies to: the event time if the table
// has it, else a date. It is empty if there is none.
func (t *Table) TimeColumn() string {
	for _, name := range []string{"otel_timestamp", "commit_ts", "hour", "event_time", "ingested_at", "day"} {
		if t.hasTime(name) {
			return name
		}
	}
	switch {
	case t.hasTime("timestamp") && t.Schema.HasField("deployment_environment"):
		return "timestamp"
	case t.hasTime("ts") && !t.Schema.HasField("start_time") && (t.Schema.HasField("severityNumber") || t.Schema.HasField("labels")):
		return "ts"
	case t.hasTime("start_time") && !t.Schema.HasField("ts") && t.Schema.HasField("parent_tid"):
		return "start_time"
	case t.hasTime(rows.DateColumn):
		return rows.DateColumn
	}
	return ""
}

func (t *Table) hasTime(name string) bool {
	fields, ok := t.Schema.FieldsByName(name)
	return ok && (fields[0].Type.ID() == arrow.TIMESTAMP || fields[0].Type.ID() == arrow.DATE32)
}

// Within returns the files that may hold rows of a period, going by partitions and statistics.
func (t *Table) Within(p Period) []File {
	if p == (Period{}) {
		return t.Files
	}
	column := t.TimeColumn()
	return slices.DeleteFunc(slices.Clone(t.Files), func(f File) bool {
		if day, err := vector.ParseDay(f.Partition(rows.DateColumn)); err == nil && !p.Overlaps(day.Start(), (day+1).Start().Add(-1)) {
			return true
		}
		first, last, known := f.ParseStats().TimeRange(column)
		return known && !p.Overlaps(first, last)
	})
}
