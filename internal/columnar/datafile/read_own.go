package datafile

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile/encoding"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// A row group is decoded whole only if it is within these bounds, as each one that we write is.
const maxWholeRows, maxWholeLevels, maxWholeBytes = 4 << 20, encoding.MaxLevels, 256 << 20

// ownGroup is a row group whose pages seem to be as our encoder makes them. It decodes each column when first asked.
type ownGroup struct {
	decoder    encoding.Decoder
	pages      *file.RowGroupReader
	properties *parquet.ReaderProperties
	rows       int
	stored     []pqarrow.SchemaField

	want    []arrow.Field
	columns []arrow.Array // those of want; nil until it is decoded
}

// ownGroup returns nil for a row group that arrow-go must read.
func (r *Reader) ownGroup(group int, want *arrow.Schema) *ownGroup {
	stored := r.ownFields(group, want)
	if len(stored) == 0 {
		return nil
	}
	return &ownGroup{
		decoder: encoding.Decoder{Scratch: r.pages.scratch}, pages: r.file.RowGroup(group), properties: r.properties,
		rows: int(r.file.MetaData().RowGroups[group].NumRows), stored: stored,
		want: want.Fields(), columns: make([]arrow.Array, want.NumFields()),
	}
}

// batch returns those of the wanted columns that pass a test. Only the cells of some rows are sure to have their
// values, so a call may ask for no row that the last did not. After encoding.ErrOther, arrow-go must read the group.
func (g *ownGroup) batch(isAsked func(column string) bool, rows []int32) (_ arrow.RecordBatch, err error) {
	g.decoder.Pick(rows, g.rows)
	var fields []arrow.Field
	var columns []arrow.Array
	var nulls nullColumns
	for i, field := range g.want {
		if !isAsked(field.Name) {
			continue
		}
		if g.columns[i] == nil {
			at := storedNamed(g.stored, field.Name)
			if at < 0 || len(rows) == 0 {
				g.columns[i] = nulls.of(field.Type, g.rows)
			} else if g.columns[i], err = g.decode(g.stored[at], field); err != nil {
				return nil, err
			}
		}
		fields, columns = append(fields, field), append(columns, g.columns[i])
	}
	return array.NewRecordBatch(arrow.NewSchema(withTypesOf(columns, fields), nil), columns, int64(g.rows)), nil
}

func (g *ownGroup) decode(stored pqarrow.SchemaField, want arrow.Field) (arrow.Array, error) {
	var leaves []encoding.Leaf
	for _, at := range wantedLeaves([]pqarrow.SchemaField{stored}, nil) {
		l, err := g.readLeaf(at)
		if err != nil {
			return nil, err
		}
		leaves = append(leaves, l)
	}
	column, err := g.decoder.Column(plainType(stored.Field.Type), g.rows, leaves)
	if err != nil {
		return nil, err
	}
	return conformColumn(column, want)
}

// ownFields returns the wanted fields that the file has, or none unless the footer shows that we may decode them all.
func (r *Reader) ownFields(group int, want *arrow.Schema) (found []pqarrow.SchemaField) {
	stated, wanted := r.file.MetaData().RowGroups[group], want.Fields()
	var levels, size int64
	for _, field := range r.arrow.Manifest.Fields {
		if fieldNamed(wanted, field.Field.Name) < 0 {
			continue
		}
		if !r.isOwnType(field) {
			return nil
		}
		found = append(found, field)
		for _, at := range wantedLeaves([]pqarrow.SchemaField{field}, nil) {
			chunk := stated.Columns[at].MetaData
			var dataPages int32
			for _, pages := range chunk.EncodingStats {
				if pages.PageType != file.PageTypeDictionaryPage {
					dataPages += pages.Count
				}
			}
			if dataPages != 1 || chunk.NumValues < 0 || chunk.TotalUncompressedSize < 0 {
				return nil
			}
			size += min(chunk.TotalUncompressedSize, maxWholeBytes+1)
			if chunk.NumValues > stated.NumRows || chunk.TotalUncompressedSize > emptyChunkBytes {
				levels += min(chunk.NumValues, maxWholeLevels+1)
			}
		}
	}
	if stated.NumRows <= 0 || stated.NumRows > maxWholeRows || levels > maxWholeLevels || size > maxWholeBytes {
		return nil
	}
	return found
}

// emptyChunkBytes is above the size of a chunk of nothing but nulls, which takes no memory of its own.
const emptyChunkBytes = 36

// isOwnType reports whether a field has a type and levels that our encoder gives.
func (r *Reader) isOwnType(field pqarrow.SchemaField) bool {
	plain := arrow.Field{Type: plainType(field.Field.Type), Nullable: field.Field.Nullable}
	if !vector.Supports(arrow.NewSchema([]arrow.Field{plain}, nil)) {
		return false
	}
	var levels []int16
	for _, at := range wantedLeaves([]pqarrow.SchemaField{field}, nil) {
		column := r.file.MetaData().Schema.Column(at)
		if column.PhysicalType() == parquet.Types.Int96 {
			return false
		}
		levels = append(levels, column.MaxDefinitionLevel())
	}
	return slices.Equal(levels, encoding.PresentLevels(plain.Type))
}

// readLeaf decompresses a column chunk.
func (g *ownGroup) readLeaf(at int) (l encoding.Leaf, _ error) {
	stated, err := g.pages.MetaData().ColumnChunk(at)
	if err != nil {
		return l, err
	}
	// As a stream, a large chunk goes straight into the scratch. Otherwise arrow-go first copies it to fresh memory.
	isLarge := stated.TotalCompressedSize() > 2*g.properties.BufferSize
	g.properties.BufferedStreamEnabled = g.decoder.Scratch != nil && isLarge
	pages, err := g.pages.GetColumnPageReader(at)
	g.properties.BufferedStreamEnabled = false
	if err != nil {
		return l, err
	}
	for pages.Next() {
		switch page := pages.Page().(type) {
		case *file.DictionaryPage:
			l.Entries, l.Dictionary = int(page.NumValues()), page.Data()
		case *file.DataPageV1:
			isWhole := int64(page.NumValues()) == stated.NumValues()
			if !isWhole || page.DefinitionLevelEncoding() != parquet.Encodings.RLE {
				return l, encoding.ErrOther
			}
			l.Encoding, l.Levels, l.Page = parquet.Encoding(page.Encoding()), int(page.NumValues()), page.Data()
			return l, nil
		default:
			return l, encoding.ErrOther
		}
	}
	return l, cmp.Or(pages.Err(), encoding.ErrDamaged)
}

// pageMemory gives arrow-go the buffers for pages, from a scratch while it has one.
type pageMemory struct{ scratch *encoding.Scratch }

func (m *pageMemory) Allocate(size int) []byte {
	if m.scratch == nil {
		return memory.DefaultAllocator.Allocate(size)
	}
	return m.scratch.Take(size)
}

func (m *pageMemory) Reallocate(size int, old []byte) []byte {
	grown := m.Allocate(size)
	copy(grown, old)
	return grown
}

func (*pageMemory) Free([]byte) {}
