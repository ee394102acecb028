package datafile

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/klauspost/compress/zstd"
)

// chunkWriter compresses the leaves of one row group, and writes them as its column chunks.
type chunkWriter struct {
	options Options
	out     *counter
	group   *metadata.RowGroupMetaDataBuilder
	blooms  map[string]metadata.BloomFilterBuilder
	encoder *encoder
}

func (c *chunkWriter) writeColumns(columns []arrow.Array, rows []int32, stats *Stats) error {
	c.encoder = takeEncoder()
	defer c.encoder.release()
	c.encoder.deltaLengths, c.encoder.thorough = c.options.DeltaLengths, c.options.Thorough
	c.encoder.plainNumbers, c.encoder.consecutive = false, areConsecutive(rows)
	for i, column := range columns {
		for encoded := range c.encoder.leaves(column, rows, &stats.Columns[i].bounds) {
			stats.Columns[i].Nulls += int64(encoded.nulls)
			if err := c.writeChunk(encoded, &stats.Columns[i]); err != nil {
				return fmt.Errorf("column %s: %w", stats.Columns[i].Name, err)
			}
		}
	}
	return nil
}

func (c *chunkWriter) writeChunk(l leaf, stats *ColumnStats) error {
	meta := c.group.NextColumnChunk()
	if !arrow.IsNested(stats.Type.ID()) {
		meta.SetStats(stats.encode())
		c.addBloom(stats.Name)
	}
	// The page writer is told of no codec, since the pages reach it compressed.
	info := metadata.ChunkMetaInfo{NumValues: int64(l.levels), IndexPageOffset: -1}
	pages, err := file.NewPageWriter(
		c.out, compress.Codecs.Uncompressed, 0, meta, 0, 0, memory.DefaultAllocator, false, nil, nil)
	if err != nil {
		return err
	}
	start := c.out.Tell()
	saved := 0 // by compression
	used := metadata.EncodingStats{DataEncodingStats: map[parquet.Encoding]int32{l.encoding: 1}}
	if l.entries > 0 {
		info.DictPageOffset = start
		used.DictEncodingStats = map[parquet.Encoding]int32{parquet.Encodings.Plain: 1}
		packed := c.compress(l.dictionary)
		saved += len(l.dictionary) - len(packed)
		_, _ = c.out.Write(dictionaryPageHeader(len(l.dictionary), len(packed), l.entries))
		if _, err := c.out.Write(packed); err != nil {
			return err
		}
	}
	info.DataPageOffset = c.out.Tell()
	packed := c.compress(l.page)
	saved += len(l.page) - len(packed)
	page := file.NewDataPageV1(memory.NewBufferBytes(packed), int32(info.NumValues),
		l.encoding, parquet.Encodings.RLE, parquet.Encodings.RLE, int32(len(l.page)))
	if _, err := pages.WriteDataPage(page); err != nil {
		return err
	}
	info.CompressedSize = c.out.Tell() - start
	info.UncompressedSize = info.CompressedSize + int64(saved)
	return meta.Finish(info, l.entries > 0, false, used)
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
	texts, ids := c.encoder.texts, c.encoder.distinct
	if texts.offsets == nil || !slices.Contains(c.options.Bloom, name) {
		return
	}
	count := uint32(len(ids))
	filter := metadata.NewBloomFilterFromNDVAndFPP(count, bloomFalsePositives, 1<<20, memory.DefaultAllocator)
	for _, id := range ids {
		filter.InsertHash(filter.Hasher().Sum64(texts.at(id)))
	}
	c.blooms[name] = filter
}

func compressor(level zstd.EncoderLevel, atOnce int) func() *zstd.Encoder {
	return sync.OnceValue(func() *zstd.Encoder {
		// Hex ids and packed numbers have no repeats, but shrink under entropy coding.
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithEncoderConcurrency(atOnce),
			zstd.WithAllLitEntropyCompression(true), zstd.WithWindowSize(4<<20), zstd.WithLowerEncoderMem(true))
		return encoder
	})
}

// Each call that can run at once keeps a window of memory. Compression is about a
// twentieth of ingest, so eight calls keep up with over a hundred cores.
var (
	quick    = compressor(zstd.SpeedFastest, min(runtime.GOMAXPROCS(0), 8))
	thorough = compressor(zstd.SpeedBetterCompression, 1)
)

func (c *chunkWriter) compress(data []byte) []byte {
	with := quick
	if c.options.Thorough {
		with = thorough
	}
	c.encoder.packed = with().EncodeAll(data, c.encoder.packed[:0])
	return c.encoder.packed
}
