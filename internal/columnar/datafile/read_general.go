package datafile

import (
	"context"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// readGeneral reads a row group of any writer.
func (r *Reader) readGeneral(
	ctx context.Context, group int, want *arrow.Schema, visit func(arrow.RecordBatch) error,
) error {
	leaves := r.leaves(want)
	properties := pqarrow.ArrowReadProperties{BatchSize: r.rowsPerBatch}
	dictionaries := make([]*dictionary, len(leaves))
	for i, leaf := range leaves {
		found, err := readDictionary(r.file.RowGroup(group), leaf, r.rowsPerBatch)
		if err != nil {
			return err
		}
		dictionaries[i] = found
		properties.SetReadDict(leaf, found != nil)
	}
	reader, err := pqarrow.NewFileReader(r.file, properties, memory.DefaultAllocator)
	if err != nil {
		return err
	}
	batches, err := reader.GetRecordReader(ctx, leaves, []int{group})
	if err != nil {
		return err
	}
	defer batches.Release()
	for batches.Next() {
		found := batches.RecordBatch()
		columns, err := attachDictionaries(found, dictionaries)
		if err != nil {
			return err
		}
		columns, err = conformFields(want.Fields(), found.Schema().Fields(), columns, int(found.NumRows()))
		if err != nil {
			return err
		}
		schema := arrow.NewSchema(withTypesOf(columns, want.Fields()), nil)
		if err := errors.Join(ctx.Err(), visit(array.NewRecordBatch(schema, columns, found.NumRows()))); err != nil {
			return err
		}
	}
	if err := batches.Err(); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}
