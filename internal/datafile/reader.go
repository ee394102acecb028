package datafile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// Reader reads a Parquet file, ours or another engine's.
type Reader struct {
	file  *file.Reader
	arrow *pqarrow.FileReader
}

// A batch has at most batchRows rows, and fewer where that would exceed batchBytes.
const batchRows, batchBytes = 1024, 4 << 20

// guard turns the panics that arrow-go raises on damaged files into errors.
func guard(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("damaged Parquet file: %v", cause)
	}
}

// Open reads a file's footer.
func Open(source parquet.ReaderAtSeeker) (_ *Reader, err error) {
	defer guard(&err)
	r := &Reader{}
	if r.file, err = file.NewParquetReader(source); err != nil {
		return nil, err
	}
	size, err := source.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	// Without the writer's own Arrow schema, the same Parquet type always reads the same way.
	footer := r.file.MetaData()
	for i, key := range footer.KeyValueMetadata().Keys() {
		if key == "ARROW:schema" {
			footer.FileMetaData.KeyValueMetadata[i].Key = "writer's ARROW:schema"
		}
	}
	rows := int64(batchRows)
	for _, group := range footer.RowGroups {
		for _, chunk := range group.Columns {
			if n := chunk.MetaData.TotalCompressedSize; n < 0 || n > size {
				return nil, errors.New("damaged Parquet file: a column is larger than the file")
			}
		}
		if group.NumRows > 0 {
			rows = min(rows, batchBytes/max(group.TotalByteSize/group.NumRows, 1)+1)
		}
	}
	r.arrow, err = pqarrow.NewFileReader(r.file, pqarrow.ArrowReadProperties{BatchSize: rows}, memory.DefaultAllocator)
	return r, err
}

// Rows returns the number of rows that the footer states.
func (r *Reader) Rows() int64 { return r.file.NumRows() }

// Note returns a value that was given to Writer.Close, or "".
func (r *Reader) Note(key string) string {
	if value := r.file.MetaData().KeyValueMetadata().FindValue(key); value != nil {
		return *value
	}
	return ""
}

// Schema returns the file's columns.
func (r *Reader) Schema() (_ *arrow.Schema, err error) {
	defer guard(&err)
	found, err := r.arrow.Schema()
	if err != nil {
		return nil, err
	}
	fields := found.Fields()
	for i := range fields {
		fields[i] = arrow.Field{Name: fields[i].Name, Type: plainType(fields[i].Type), Nullable: true}
	}
	return arrow.NewSchema(fields, nil), nil
}

// Match picks the row groups that may hold a value in a string column.
type Match struct{ Column, Value string }

func (r *Reader) mayHold(group int, m Match) (bool, error) {
	leaf := r.file.MetaData().Schema.ColumnIndexByName(m.Column)
	if leaf < 0 {
		return false, nil
	}
	filters, err := r.file.GetBloomFilterReader().RowGroup(group)
	if err != nil {
		return false, err
	}
	filter, err := filters.GetColumnBloomFilter(leaf)
	if err != nil {
		return false, err
	}
	if filter != nil {
		return filter.CheckHash(metadata.GetHash(filter.Hasher(), parquet.ByteArray(m.Value))), nil
	}
	// With no filter, the one column is still far less to read than the row group.
	found := false
	only := arrow.NewSchema([]arrow.Field{{Name: m.Column, Type: arrow.BinaryTypes.String, Nullable: true}}, nil)
	err = r.scanGroup(context.Background(), group, only, func(batch arrow.RecordBatch) error {
		values := batch.Column(0).(*array.String)
		for i := 0; i < values.Len() && !found; i++ {
			found = values.Value(i) == m.Value
		}
		return nil
	})
	return found, err
}

// Scan calls visit with batches that have exactly the wanted columns, and with the
// number of each batch's first row in the file. A column that the file lacks is null.
// Match may be nil.
func (r *Reader) Scan(ctx context.Context, want *arrow.Schema, match *Match, visit func(arrow.RecordBatch, int64) error) (err error) {
	defer guard(&err)
	var first int64
	for group := range r.file.NumRowGroups() {
		row := first
		first += r.file.MetaData().RowGroups[group].NumRows
		if match != nil {
			if may, err := r.mayHold(group, *match); err != nil {
				return err
			} else if !may {
				continue
			}
		}
		err := r.scanGroup(ctx, group, want, func(batch arrow.RecordBatch) error {
			row += batch.NumRows()
			return visit(batch, row-batch.NumRows())
		})
		if err != nil {
			return err
		}
		if row != first {
			return fmt.Errorf("damaged Parquet file: row group %d does not hold the rows that the footer states", group)
		}
	}
	return nil
}

func (r *Reader) scanGroup(ctx context.Context, group int, want *arrow.Schema, visit func(arrow.RecordBatch) error) error {
	leaves := wantedLeaves(r.arrow.Manifest.Fields, want.Fields())
	if len(leaves) == 0 {
		leaves = wantedLeaves(r.arrow.Manifest.Fields[:1], nil) // any column tells the rows
	}
	batches, err := r.arrow.GetRecordReader(ctx, leaves, []int{group})
	if err != nil {
		return err
	}
	defer batches.Release()
	for batches.Next() {
		found := batches.RecordBatch()
		columns, err := conformFields(want.Fields(), found.Schema().Fields(), found.Column, int(found.NumRows()))
		if err != nil {
			return err
		}
		if err := errors.Join(ctx.Err(), visit(array.NewRecordBatch(want, columns, found.NumRows()))); err != nil {
			return err
		}
	}
	if err := batches.Err(); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func fieldNamed(fields []arrow.Field, name string) int {
	if at := slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == name }); at >= 0 {
		return at
	}
	return slices.IndexFunc(fields, func(f arrow.Field) bool { return strings.EqualFold(f.Name, name) })
}

// wantedLeaves returns the Parquet columns under the wanted fields, or under all if want is nil.
func wantedLeaves(fields []pqarrow.SchemaField, want []arrow.Field) []int {
	var leaves []int
	for _, field := range fields {
		var inside []arrow.Field
		if want != nil {
			at := fieldNamed(want, field.Field.Name)
			if at < 0 {
				continue
			}
			if members, ok := want[at].Type.(*arrow.StructType); ok {
				inside = members.Fields()
			}
		}
		if field.IsLeaf() {
			leaves = append(leaves, field.ColIndex)
		} else {
			leaves = append(leaves, wantedLeaves(field.Children, inside)...)
		}
	}
	return leaves
}
