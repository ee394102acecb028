package datafile

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/index"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// Options adjust a file.
type Options struct {
	// Thorough spends more time for a smaller file.
	Thorough bool
	// Bloom names the string columns that get a Bloom filter, in each row group of at least BloomFrom rows.
	Bloom     []string
	BloomFrom int
	// Index names the columns whose terms go into an index inside the file. A file that gets none may get an inline
	// one, of the columns in InlineIndex, which is kept outside it: see Writer.Index.
	Index, InlineIndex index.Columns
	// Unbounded names the columns whose least and greatest values are not worth keeping.
	Unbounded []string
	// DeltaLengths allows DELTA_LENGTH_BYTE_ARRAY for strings that are mostly distinct, in place of PLAIN.
	// It makes spans slightly smaller, but some readers lack it.
	DeltaLengths bool
}

// Format is the columns and options that some files share. It is safe for concurrent use,
// so the row groups of one file can be encoded side by side.
type Format struct {
	schema   *arrow.Schema
	options  Options
	ownPages bool

	settings   []parquet.WriterProperty
	properties *parquet.WriterProperties
	leaves     *schema.Schema
}

// NewFormat returns the format of files with the given columns.
func NewFormat(columns *arrow.Schema, options Options) (_ *Format, err error) {
	f := &Format{schema: columns, options: options, ownPages: vector.Supports(columns)}
	f.settings = []parquet.WriterProperty{
		parquet.WithCompression(compress.Codecs.Zstd), parquet.WithStoreDecimalAsInteger(true),
	}
	for _, name := range options.Bloom {
		f.settings = append(f.settings,
			parquet.WithBloomFilterEnabledFor(name, true), parquet.WithAdaptiveBloomFilterEnabledFor(name, true))
	}
	f.properties = parquet.NewWriterProperties(f.settings...)
	f.leaves, err = pqarrow.ToParquet(columns, f.properties, pqarrow.DefaultWriterProps())
	return f, err
}

func (f *Format) newStats() *Stats { return NewStats(f.schema, f.options.Unbounded) }

func (f *Format) newFooter() *metadata.FileMetaDataBuilder {
	return metadata.NewFileMetadataBuilder(f.leaves, f.properties, nil)
}

// Group is a row group that is in no file yet.
type Group struct {
	// If we encode its pages, it has the body and the footer of a file that would hold only this group.
	body   Buffer
	footer *metadata.FileMetaData
	stats  *Stats
	terms  *Terms

	// Otherwise it keeps the rows, and arrow-go encodes them when the group is appended.
	columns []arrow.Array
	rows    []int32
}

// Encode makes a row group of the given rows of a batch, or of all if rows is nil. Columns are found
// by name; the batch may have others too. The batch and the rows must last until the group is appended.
func (f *Format) Encode(batch arrow.RecordBatch, rows []int32) (_ *Group, err error) {
	if rows == nil {
		rows = vector.Sequence(nil, int(batch.NumRows()))
	}
	g := &Group{rows: rows}
	for _, field := range f.schema.Fields() {
		column := vector.Named(batch, field.Name)
		if column == nil && len(rows) > 0 {
			return nil, fmt.Errorf("the rows lack the column %s", field.Name)
		}
		g.columns = append(g.columns, column)
	}
	if !f.ownPages || len(rows) == 0 {
		return g, nil
	}
	g.terms = f.NewTerms()
	g.terms.Add(batch, rows)
	g.stats = f.newStats()
	g.stats.Rows = int64(len(rows))
	footer := f.newFooter()
	chunks := &chunkWriter{
		options: f.options, out: &counter{to: &g.body, written: bodyStart},
		group: footer.AppendRowGroup(), blooms: map[string]metadata.BloomFilterBuilder{},
	}
	if len(rows) < f.options.BloomFrom {
		chunks.options.Bloom = nil
	}
	if err := chunks.writeColumns(g.columns, rows, g.stats); err != nil {
		return nil, err
	}
	blooms := metadata.FileBloomFilterBuilder{Schema: f.leaves}
	blooms.AppendRowGroup(chunks.group, chunks.blooms)
	chunks.group.SetNumRows(len(rows))
	if err := errors.Join(chunks.group.Finish(0, 0), blooms.WriteTo(chunks.out)); err != nil {
		return nil, err
	}
	g.footer, err = footer.Finish()
	return g, err
}
