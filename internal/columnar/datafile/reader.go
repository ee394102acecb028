package datafile

import (
	"cmp"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// Reader reads a Parquet file, ours or another engine's. It is for one goroutine at a time.
type Reader struct {
	// Lends lets each batch's memory be used again once it has been visited, even if it was retained.
	// A column is then asked of the source in several reads, so that should have fetched the Chunks ahead.
	Lends bool

	source       io.ReaderAt
	file         *file.Reader
	arrow        *pqarrow.FileReader
	size         int64
	rowsPerBatch int64
	pages        pageMemory
	properties   *parquet.ReaderProperties
	allRows      []int32 // is used again for each batch
}

// A batch that arrow-go reads has at most batchRows rows, and fewer where that would exceed batchBytes.
const batchRows, batchBytes = 1024, 4 << 20

// guard turns the panics that arrow-go raises on damaged files into errors.
func guard(err *error) { *err = cmp.Or(asDamage(recover()), *err) }

// asDamage takes the value of a panic, or nil.
func asDamage(cause any) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("damaged Parquet file: %v", cause)
}

// Open reads a file's footer.
func Open(source parquet.ReaderAtSeeker) (*Reader, error) {
	footer, err := ReadFooter(source)
	if err != nil {
		return nil, err
	}
	return footer.Open(source)
}

// Open returns a reader of the footer's file. It reads nothing yet.
func (f *Footer) Open(source parquet.ReaderAtSeeker) (_ *Reader, err error) {
	defer guard(&err)
	source = f.tail.over(source)
	r := &Reader{source: source, size: f.size, rowsPerBatch: batchRows}
	properties := parquet.NewReaderProperties(&r.pages)
	r.properties = properties
	// We write a column chunk as one page, which may be larger than arrow-go expects.
	properties.MaxCompressedPageSize = properties.MaxUncompressedPageSize
	r.file, err = file.NewParquetReader(source, file.WithReadProps(properties), file.WithMetadata(f.parsed))
	if err != nil {
		return nil, err
	}
	for _, group := range f.parsed.RowGroups {
		if group.NumRows > 0 {
			r.rowsPerBatch = min(r.rowsPerBatch, batchBytes/max(group.TotalByteSize/group.NumRows, 1)+1)
		}
	}
	r.arrow, err = pqarrow.NewFileReader(r.file, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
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

// Notes returns all the values that were given to Writer.Close.
func (r *Reader) Notes() map[string]string {
	notes := map[string]string{}
	for _, key := range r.file.MetaData().KeyValueMetadata().Keys() {
		notes[key] = r.Note(key)
	}
	return notes
}

// Schema returns the file's columns.
func (r *Reader) Schema() (_ *arrow.Schema, err error) {
	defer guard(&err)
	found, err := r.arrow.Schema()
	if err != nil {
		return nil, err
	}
	columns := plainType(arrow.StructOf(found.Fields()...)).(*arrow.StructType).Fields()
	for i := range columns {
		switch r.file.MetaData().Schema.Root().Field(i).LogicalType().(type) {
		case schema.JSONLogicalType, schema.EnumLogicalType: // These are UTF-8, but arrow-go gives them as bytes.
			if columns[i].Type.ID() == arrow.BINARY {
				columns[i].Type = vector.String
			}
		}
	}
	return arrow.NewSchema(columns, nil), nil
}

// Range is a run of a file's bytes, from Start up to but not including End.
type Range struct{ Start, End int64 }

// RowGroup is a part of a file that a scan reads in one go.
type RowGroup struct {
	FirstRow, Rows int64

	index int
}

// Place returns how many groups come before it.
func (g RowGroup) Place() int { return g.index }

// Groups returns the number of row groups.
func (r *Reader) Groups() int { return r.file.NumRowGroups() }

// RowGroups returns the file's row groups.
func (r *Reader) RowGroups() (groups []RowGroup) {
	var nextRow int64
	for index, stated := range r.file.MetaData().RowGroups {
		groups = append(groups, RowGroup{FirstRow: nextRow, Rows: stated.NumRows, index: index})
		nextRow += stated.NumRows
	}
	return groups
}

// Chunks returns the bytes that ScanGroup will ask its source for, so that they can be fetched ahead.
func (r *Reader) Chunks(group RowGroup, want *arrow.Schema) (chunks []Range) {
	for _, leaf := range r.leaves(want) {
		chunk := r.file.MetaData().RowGroups[group.index].Columns[leaf].MetaData
		start := chunkStart(chunk.DataPageOffset, chunk.GetDictionaryPageOffset())
		chunks = append(chunks, Range{start, start + chunk.TotalCompressedSize})
	}
	return chunks
}

func chunkStart(dataPage, dictionaryPage int64) int64 {
	if dictionaryPage > 0 {
		return min(dataPage, dictionaryPage)
	}
	return dataPage
}
