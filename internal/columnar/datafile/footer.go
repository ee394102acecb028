package datafile

import (
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
)

// Footer is the parsed end of a file. Any number of Readers may share it, unless one is given to Writer.Join.
type Footer struct {
	size   int64
	tail   tail
	parsed *metadata.FileMetaData
}

// ReadFooter reads and checks one.
func ReadFooter(source parquet.ReaderAtSeeker) (_ *Footer, err error) {
	defer guard(&err)
	f := &Footer{}
	if f.size, err = source.Seek(0, io.SeekEnd); err != nil {
		return nil, err
	}
	if f.tail, err = readTail(source, f.size); err != nil {
		return nil, err
	}
	opened, err := file.NewParquetReader(f.tail.over(source))
	if err != nil {
		return nil, err
	}
	f.parsed = opened.MetaData()
	f.parsed.WriterVersion() // It is worked out at the first call, which must not be made by two readers.
	// Without the writer's own Arrow schema, the same Parquet type always reads the same way.
	for i, key := range f.parsed.KeyValueMetadata().Keys() {
		if key == "ARROW:schema" {
			f.parsed.FileMetaData.KeyValueMetadata[i].Key = "writer's ARROW:schema"
		}
	}
	return f, f.check()
}

func (f *Footer) check() error {
	if f.parsed.Schema.NumColumns() == 0 {
		return errors.New("the Parquet file has no columns")
	}
	for _, group := range f.parsed.RowGroups {
		if len(group.Columns) != f.parsed.Schema.NumColumns() {
			return errors.New("damaged Parquet file: a row group does not have the file's columns")
		}
		for _, chunk := range group.Columns {
			start := chunkStart(chunk.MetaData.DataPageOffset, chunk.MetaData.GetDictionaryPageOffset())
			if n := chunk.MetaData.TotalCompressedSize; n < 0 || start < 0 || start > f.size-n {
				return errors.New("damaged Parquet file: a column lies outside the file")
			}
		}
	}
	return nil
}

// Bytes is about the memory that it takes.
func (f *Footer) Bytes() int64 {
	const perChunk = 700 // apart from its texts
	chunks := (len(f.parsed.RowGroups) + 1) * f.parsed.Schema.NumColumns()
	return int64(len(f.tail.data) + f.parsed.Size() + perChunk*chunks)
}
