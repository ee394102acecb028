// Package datafile turns Arrow record batches into Parquet bytes and
// statistics, and back.
//
// arrow-go lays out the file, compresses the pages and reads everything. The
// bodies of the pages are encoded here, for the types that vector.Builder holds:
// that keeps ids that are already interned, writes nulls as runs, and aligns values
// to bytes, where zstd finds their repeats. A schema with other types goes through arrow-go whole.
//
// The reason is CPU time. BenchmarkWrite, in package rows, gives both writers the same 50,000 rows of
// the sample shop, with their dictionaries and zstd's fastest level. On an AMD EPYC, a row took:
//
//	          this package      pqarrow, tuned    pqarrow's defaults
//	logs      0.9 µs, 31.9 B    3.0 µs, 31.9 B    4.8 µs, 45.4 B
//	metrics   0.4 µs,  1.9 B    1.4 µs,  2.2 B    2.8 µs,  2.4 B
//	traces    0.9 µs, 28.3 B    2.8 µs, 32.0 B    5.1 µs, 44.7 B
package datafile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// Options adjust a file.
type Options struct {
	// Thorough spends more time for a smaller file.
	Thorough bool
	// Bloom names the string columns that get a Bloom filter.
	Bloom []string
	// Unbounded names the columns whose least and greatest values are not worth keeping.
	Unbounded []string
	// DeltaLengths allows DELTA_LENGTH_BYTE_ARRAY for strings that are mostly distinct, in place of PLAIN.
	// It makes spans 3 to 5% smaller, but some readers lack it.
	DeltaLengths bool
}

// Writer writes one Parquet file. It is not safe for concurrent use.
type Writer struct {
	schema  *arrow.Schema
	options Options
	out     *counter
	stats   *Stats

	general *pqarrow.FileWriter // nil when the pages are ours

	leaves *schema.Schema
	footer *metadata.FileMetaDataBuilder
	groups int16
}

type counter struct {
	to      io.Writer
	written int64
	err     error
}

func (c *counter) Tell() int64 { return c.written }

func (c *counter) Write(p []byte) (n int, _ error) {
	if c.err == nil {
		n, c.err = c.to.Write(p)
		c.written += int64(n)
	}
	return n, c.err
}

const magic = "PAR1"

// NewWriter starts a file with the given columns.
func NewWriter(to io.Writer, columns *arrow.Schema, options Options) (*Writer, error) {
	return newWriter(to, columns, options, vector.Supports(columns))
}

func newWriter(to io.Writer, columns *arrow.Schema, options Options, ownPages bool) (_ *Writer, err error) {
	w := &Writer{schema: columns, options: options, out: &counter{to: to}, stats: NewStats(columns, options.Unbounded)}
	settings := []parquet.WriterProperty{
		parquet.WithCompression(compress.Codecs.Zstd), parquet.WithStoreDecimalAsInteger(true),
	}
	for _, name := range options.Bloom {
		settings = append(settings,
			parquet.WithBloomFilterEnabledFor(name, true), parquet.WithAdaptiveBloomFilterEnabledFor(name, true))
	}
	properties := parquet.NewWriterProperties(settings...)
	w.leaves, err = pqarrow.ToParquet(columns, properties, pqarrow.DefaultWriterProps())
	if err != nil {
		return nil, err
	}
	if !ownPages {
		return w, w.startGeneral(settings)
	}
	w.footer = metadata.NewFileMetadataBuilder(w.leaves, properties, nil)
	_, err = io.WriteString(w.out, magic)
	return w, err
}

// Size returns the bytes written so far.
func (w *Writer) Size() int64 { return w.out.written }

// Stats returns the statistics of the rows written so far.
func (w *Writer) Stats() *Stats { return w.stats }

// Write adds the given rows of a batch, or all if rows is nil, as one row group.
// Columns are found by name; the batch may have others too.
func (w *Writer) Write(batch arrow.RecordBatch, rows []int32) error {
	if rows == nil {
		rows = vector.Sequence(nil, int(batch.NumRows()))
	}
	if len(rows) == 0 {
		return nil
	}
	columns := make([]arrow.Array, w.schema.NumFields())
	for i := range columns {
		columns[i] = vector.Named(batch, w.schema.Field(i).Name)
		if columns[i] == nil {
			return fmt.Errorf("the rows lack the column %s", w.schema.Field(i).Name)
		}
	}
	if w.general != nil {
		return w.writeGeneral(columns, rows)
	}
	e := takeEncoder()
	defer e.release()
	e.writer, e.group = w, w.footer.AppendRowGroup()
	e.blooms = map[string]metadata.BloomFilterBuilder{}
	for i, column := range columns {
		if err := e.column(column, rows, &w.stats.Columns[i]); err != nil {
			return fmt.Errorf("column %s: %w", w.schema.Field(i).Name, err)
		}
	}
	blooms := metadata.FileBloomFilterBuilder{Schema: w.leaves}
	blooms.AppendRowGroup(e.group, e.blooms)
	e.group.SetNumRows(len(rows))
	w.stats.Rows += int64(len(rows))
	w.groups++
	return errors.Join(e.group.Finish(0, w.groups-1), blooms.WriteTo(w.out))
}

// Close writes the footer, with the given key-value pairs in it.
func (w *Writer) Close(notes map[string]string) error {
	addNote := w.footer.AppendKeyValueMetadata
	if w.general != nil {
		addNote = w.general.AppendKeyValueMetadata
	}
	for _, key := range slices.Sorted(maps.Keys(notes)) { // The same rows and notes always give the same bytes.
		if err := addNote(key, notes[key]); err != nil {
			return err
		}
	}
	if w.general != nil {
		return errors.Join(w.general.Close(), w.out.err)
	}
	footer, err := w.footer.Finish()
	if err != nil {
		return err
	}
	length, err := footer.WriteTo(w.out, nil)
	if err != nil {
		return err
	}
	_, err = w.out.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(length)), magic...))
	return err
}
