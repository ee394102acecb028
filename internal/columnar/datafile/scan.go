package datafile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// Visit receives a batch, and the number of its first row in the file.
type Visit func(batch arrow.RecordBatch, firstRow int64) error

// Scan calls visit with batches that have exactly the wanted columns. A column that the
// file lacks is null.
//
// Strings and bytes that the file keeps in a dictionary come as dictionary arrays with int32
// indices, at any depth. So a column's type may differ from one row group to the next.
// A row group of our own pages comes as one batch.
func (r *Reader) Scan(ctx context.Context, want *arrow.Schema, visit Visit) error {
	for _, group := range r.RowGroups() {
		if err := r.ScanGroup(ctx, group, want, visit); err != nil {
			return err
		}
	}
	return nil
}

// ScanGroup is Scan for one row group.
func (r *Reader) ScanGroup(ctx context.Context, group RowGroup, want *arrow.Schema, visit Visit) (err error) {
	var rows int64
	var isVisiting bool
	defer func() {
		if !isVisiting { // A panic of the caller's is no damage.
			err = cmp.Or(asDamage(recover()), err)
		}
	}()
	err = r.readBatches(ctx, group.index, want, func(batch arrow.RecordBatch) error {
		firstRow := group.FirstRow + rows
		rows += batch.NumRows()
		isVisiting = true
		err := visit(batch, firstRow)
		isVisiting = false
		return err
	})
	if err == nil && rows != group.Rows {
		const fault = "damaged Parquet file: row group %d does not hold the rows that the footer states"
		return fmt.Errorf(fault, group.index)
	}
	return err
}

func (r *Reader) readBatches(
	ctx context.Context, group int, want *arrow.Schema, visit func(arrow.RecordBatch) error,
) error {
	var lent *scratch
	if r.Lends {
		lent = idleScratch.Get().(*scratch)
		defer lent.release()
	}
	whole, err := r.readOwnPages(group, want, lent)
	if errors.Is(err, errOtherEncoding) {
		return r.readGeneral(ctx, group, want, visit)
	}
	if err != nil {
		return err
	}
	return errors.Join(ctx.Err(), visit(whole))
}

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

// leaves returns the Parquet columns that must be read for the wanted ones.
func (r *Reader) leaves(want *arrow.Schema) []int {
	leaves := wantedLeaves(r.arrow.Manifest.Fields, want.Fields())
	if len(leaves) == 0 {
		return wantedLeaves(r.arrow.Manifest.Fields[:1], nil) // any column tells the rows
	}
	return leaves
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
				inside = withMaps(members.Fields(), field.Children)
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

// withMaps adds to a struct's wanted members those that have a map. For a map that is not read, arrow-go
// leaves empty stand-ins in the struct, and the columns after them would get the wrong dictionaries.
func withMaps(want []arrow.Field, members []pqarrow.SchemaField) []arrow.Field {
	for _, member := range members {
		if hasMap(member) && fieldNamed(want, member.Field.Name) < 0 {
			want = append(want, *member.Field)
		}
	}
	return want
}

func hasMap(field pqarrow.SchemaField) bool {
	return field.Field.Type.ID() == arrow.MAP || slices.ContainsFunc(field.Children, hasMap)
}
