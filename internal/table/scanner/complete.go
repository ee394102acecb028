package scanner

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// complete fills the columns of a batch that are in no file: those of the partition, and RowID.
func (s *fileScan) complete(batch arrow.RecordBatch, firstRow int64) (_ arrow.RecordBatch, err error) {
	schema, columns := batch.Schema(), slices.Clone(batch.Columns())
	for i, stored := range batch.Columns() {
		switch name := batch.ColumnName(i); {
		case name == table.RowID.Name:
			columns[i] = countFrom(int64(table.JoinRowID(s.place, firstRow)), batch.NumRows())
		case slices.Contains(s.from.Partitions, name) && s.file.Partition(name) != "":
			if columns[i], err = s.partitionColumn(name, batch.NumRows()); err != nil {
				return nil, fmt.Errorf("partition value of %s: %w", name, err)
			}
			if stored.DataType().ID() == arrow.DICTIONARY { // The file has the column too.
				fields := schema.Fields()
				fields[i].Type = columns[i].DataType()
				schema = arrow.NewSchema(fields, nil)
			}
		}
	}
	return array.NewRecordBatch(schema, columns, batch.NumRows()), nil
}

func (s *fileScan) partitionColumn(name string, rows int64) (_ arrow.Array, err error) {
	repeated := s.partitions[name]
	if repeated == nil {
		b := array.NewBuilder(memory.DefaultAllocator, table.Only(s.from.Schema, name).Field(0).Type)
		err = delta.AppendPartitionValue(b, s.file.Partition(name))
		repeated = b.NewArray()
	}
	for err == nil && int64(repeated.Len()) < rows {
		repeated, err = array.Concatenate([]arrow.Array{repeated, repeated}, memory.DefaultAllocator)
	}
	if err != nil {
		return nil, err
	}
	s.partitions[name] = repeated
	return array.NewSlice(repeated, 0, rows), nil
}

func countFrom(first, count int64) arrow.Array {
	numbers := make([]int64, count)
	for i := range numbers {
		numbers[i] = first + int64(i)
	}
	return vector.Longs(numbers)
}
