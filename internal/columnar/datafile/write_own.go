package datafile

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile/encoding"
)

// chunkWriter compresses the leaves of one row group, and writes them as its column chunks.
type chunkWriter struct {
	options Options
	out     *counter
	group   *metadata.RowGroupMetaDataBuilder
	blooms  map[string]metadata.BloomFilterBuilder
	encoder *encoding.Encoder
}

func (c *chunkWriter) writeColumns(columns []arrow.Array, rows []int32, stats *Stats) error {
	options := encoding.Options{Thorough: c.options.Thorough, DeltaLengths: c.options.DeltaLengths}
	c.encoder = encoding.TakeEncoder(options, rows)
	defer c.encoder.Release()
	for i, column := range columns {
		for encoded := range c.encoder.Leaves(column, &stats.Columns[i].bounds) {
			stats.Columns[i].Nulls += int64(encoded.Nulls)
			if err := c.writeChunk(encoded, &stats.Columns[i]); err != nil {
				return fmt.Errorf("column %s: %w", stats.Columns[i].Name, err)
			}
		}
	}
	return nil
}

func (c *chunkWriter) writeChunk(l encoding.Leaf, stats *ColumnStats) error {
	meta := c.group.NextColumnChunk()
	if !arrow.IsNested(stats.Type.ID()) {
		meta.SetStats(stats.encode())
		c.addBloom(stats.Name)
	}
	// The page writer is told of no codec, since the pages reach it compressed.
	info := metadata.ChunkMetaInfo{NumValues: int64(l.Levels), IndexPageOffset: -1}
	pages, err := file.NewPageWriter(
		c.out, compress.Codecs.Uncompressed, 0, meta, 0, 0, memory.DefaultAllocator, false, nil, nil)
	if err != nil {
		return err
	}
	start := c.out.Tell()
	saved := 0 // by compression
	used := metadata.EncodingStats{DataEncodingStats: map[parquet.Encoding]int32{l.Encoding: 1}}
	if l.Entries > 0 {
		info.DictPageOffset = start
		used.DictEncodingStats = map[parquet.Encoding]int32{parquet.Encodings.Plain: 1}
		packed := c.encoder.Compress(l.Dictionary)
		saved += len(l.Dictionary) - len(packed)
		_, _ = c.out.Write(dictionaryPageHeader(len(l.Dictionary), len(packed), l.Entries))
		if _, err := c.out.Write(packed); err != nil {
			return err
		}
	}
	info.DataPageOffset = c.out.Tell()
	packed := c.encoder.Compress(l.Page)
	saved += len(l.Page) - len(packed)
	page := file.NewDataPageV1(memory.NewBufferBytes(packed), int32(info.NumValues),
		l.Encoding, parquet.Encodings.RLE, parquet.Encodings.RLE, int32(len(l.Page)))
	if _, err := pages.WriteDataPage(page); err != nil {
		return err
	}
	info.CompressedSize = c.out.Tell() - start
	info.UncompressedSize = info.CompressedSize + int64(saved)
	return meta.Finish(info, l.Entries > 0, false, used)
}

// dictionaryPageHeader is a PageHeader in Thrift's compact form. arrow-go writes
// one only for a page that it compresses itself, into a new buffer each time.
func dictionaryPageHeader(size, packed, entries int) []byte {
	const nextInt32, dictionaryHeader, dictionaryPage, plain = 0x15, 0x4c, 2, 0
	var b []byte
	for _, n := range []int{dictionaryPage, size, packed} {
		b = binary.AppendVarint(append(b, nextInt32), int64(n))
	}
	b = binary.AppendVarint(append(b, dictionaryHeader, nextInt32), int64(entries))
	return append(b, nextInt32, plain, 0, 0)
}

// bloomFalsePositives is the aim; the filter's size is then rounded up to a power of two.
const bloomFalsePositives = 0.02

// addBloom makes a filter of the texts that were just encoded, if their column is to have one.
func (c *chunkWriter) addBloom(name string) {
	count := c.encoder.Texts()
	if count == 0 || !slices.Contains(c.options.Bloom, name) {
		return
	}
	filter := metadata.NewBloomFilterFromNDVAndFPP(uint32(count), bloomFalsePositives, 1<<20, memory.DefaultAllocator)
	for i := range count {
		filter.InsertHash(filter.Hasher().Sum64(c.encoder.Text(i)))
	}
	c.blooms[name] = filter
}
