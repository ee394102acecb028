package datafile

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/compute"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// arrow-go's buffered row group is ended at this many rows, or bytes of finished pages.
// In a long-lived file a dictionary may grow as large: past its limit, arrow-go stores
// a shared value again for every row.
const generalGroupRows, generalGroupBytes = 32 << 10, 32 << 20

func (w *Writer) startGeneral() (err error) {
	settings := slices.Clone(w.format.settings)
	if w.format.options.Thorough {
		settings = append(settings, parquet.WithDictionaryPageSizeLimit(generalGroupBytes))
	}
	for _, leaf := range w.format.leaves.Columns() {
		switch leaf.PhysicalType() {
		case parquet.Types.Double, parquet.Types.Float:
			// arrow-go's dictionary takes every NaN for the same one. Their bits matter:
			// Prometheus marks a stale series with one of them.
			settings = append(settings, parquet.WithDictionaryFor(leaf.Path(), false))
		case parquet.Types.ByteArray:
			// arrow-go's bounds can miss an empty string, and a false bound hides rows.
			// The bounds of the whole file, which go in the log, are our own.
			settings = append(settings, parquet.WithStatsFor(leaf.Path(), false))
		}
	}
	properties := parquet.NewWriterProperties(settings...)
	w.general, err = pqarrow.NewFileWriter(w.format.schema, w.out, properties, pqarrow.DefaultWriterProps())
	return err
}

// writeGeneral writes through arrow-go, for a schema that our own pages do not cover.
// arrow-go cannot take a column whose dictionary changes, so it is given plain values,
// a few rows at a time where they are large.
func (w *Writer) writeGeneral(columns []arrow.Array, rows []int32) error {
	for len(rows) > 0 {
		first := int64(rows[0])
		run, size := 0, 0
		for run < len(rows) && int64(rows[run]) == first+int64(run) && size < batchBytes {
			for _, column := range columns {
				size += sharedBytes(column, int(rows[run]))
			}
			run++
		}
		part := make([]arrow.Array, len(columns))
		for i, column := range columns {
			plain, err := expand(array.NewSlice(column, first, first+int64(run)), w.format.schema.Field(i).Type)
			if err != nil {
				return err
			}
			part[i] = plain
		}
		if err := w.writeBuffered(array.NewRecordBatch(w.format.schema, part, int64(run))); err != nil {
			return err
		}
		rows = rows[run:]
	}
	return nil
}

func (w *Writer) writeBuffered(batch arrow.RecordBatch) error {
	rows, err := w.general.RowGroupNumRows()
	if err == nil && (rows >= generalGroupRows || w.general.RowGroupTotalBytesWritten() >= generalGroupBytes) {
		w.general.NewBufferedRowGroup()
	}
	if err := w.general.WriteBuffered(batch); err != nil {
		return err
	}
	w.stats.Observe(batch)
	return nil
}

// sharedBytes returns the length of the dictionary entries that a cell points to.
func sharedBytes(a arrow.Array, i int) (size int) {
	switch a := a.(type) {
	case *array.Dictionary:
		size = len(vector.Text(a, i))
	case *array.Struct:
		for member := range a.NumField() {
			size += sharedBytes(a.Field(member), i)
		}
	case array.ListLike:
		for at, end := a.ValueOffsets(i); at < end; at++ {
			size += sharedBytes(a.ListValues(), int(at))
		}
	}
	return size
}

// expand replaces the dictionaries in a slice of an array with plain values.
func expand(a arrow.Array, plain arrow.DataType) (arrow.Array, error) {
	if arrow.TypeEqual(a.DataType(), plain) {
		return a, nil
	}
	nested, ok := plain.(arrow.NestedType)
	if !ok {
		return compute.CastArray(context.Background(), a, compute.SafeCastOptions(plain))
	}
	// A slice still holds the elements of every row. Its copy holds only its own.
	a, err := array.Concatenate([]arrow.Array{a}, memory.DefaultAllocator)
	if err != nil {
		return nil, err
	}
	children := make([]arrow.Array, nested.NumFields())
	for i, field := range nested.Fields() {
		children[i], err = expand(array.MakeFromData(a.Data().Children()[i]), field.Type)
		if err != nil {
			return nil, err
		}
	}
	return withChildren(a, plain, children...), nil
}
