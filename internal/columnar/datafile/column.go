package datafile

import (
	"encoding/binary"
	"runtime"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/klauspost/compress/zstd"
)

// encoder writes the column chunks of one row group, each as one data page so
// that zstd sees all of it. Its buffers outlive the file.
type encoder struct {
	writer *Writer
	group  *metadata.RowGroupMetaDataBuilder
	blooms map[string]metadata.BloomFilterBuilder

	repetition, definition levels
	spans                  []span
	ids, remap, distinct   []int32
	words                  []int64
	table                  wordTable
	dictionary, page       []byte
	packed                 []byte
}

// span is a run of an array's positions that hold values.
type span struct{ start, end int32 }

// idleEncoders is not a sync.Pool, which would drop these few, large encoders at each garbage collection.
var idleEncoders = make(chan *encoder, 2)

func takeEncoder() *encoder {
	select {
	case e := <-idleEncoders:
		return e
	default:
		return &encoder{}
	}
}

func (e *encoder) release() {
	e.writer, e.group, e.blooms = nil, nil, nil
	select {
	case idleEncoders <- e:
	default:
	}
}

func (e *encoder) take(start, end int32) {
	if n := len(e.spans); n > 0 && e.spans[n-1].end == start {
		e.spans[n-1].end = end
	} else {
		e.spans = append(e.spans, span{start, end})
	}
}

func (e *encoder) column(column arrow.Array, rows []int32, stats *ColumnStats) error {
	nested, ok := column.(array.ListLike)
	if !ok {
		e.shredFlat(column, rows, stats)
		return e.chunk(column, stats)
	}
	if column, ok := column.(*array.Map); ok {
		e.shredNested(nested, rows, column.Keys(), 2)
		if err := e.chunk(column.Keys(), nil); err != nil {
			return err
		}
		e.shredNested(nested, rows, column.Items(), 3)
		return e.chunk(column.Items(), nil)
	}
	e.shredNested(nested, rows, nested.ListValues(), 3)
	return e.chunk(nested.ListValues(), nil)
}

func (e *encoder) startLeaf() {
	e.repetition.reset()
	e.definition.reset()
	e.spans = e.spans[:0]
}

func (e *encoder) shredFlat(column arrow.Array, rows []int32, stats *ColumnStats) {
	e.startLeaf()
	if column.NullN() == column.Len() {
		e.definition.add(0, len(rows))
		stats.Nulls += int64(len(rows))
		return
	}
	valid, offset := column.NullBitmapBytes(), column.Data().Offset()
	full := column.NullN() == 0
	for len(rows) > 0 {
		first, run := rows[0], 1
		present := full || bitutil.BitIsSet(valid, offset+int(first))
		for run < len(rows) && rows[run] == first+int32(run) &&
			(full || bitutil.BitIsSet(valid, offset+int(first)+run) == present) {
			run++
		}
		if present {
			e.definition.add(1, run)
			e.take(first, first+int32(run))
		} else {
			e.definition.add(0, run)
			stats.Nulls += int64(run)
		}
		rows = rows[run:]
	}
}

// shredNested works out the levels of a list's elements, or a map's keys or values.
// The definition level is 0 for a null row, 1 for an empty one, and present for a value.
func (e *encoder) shredNested(column array.ListLike, rows []int32, leaf arrow.Array, present byte) {
	e.startLeaf()
	if column.NullN() == column.Len() {
		e.repetition.add(0, len(rows))
		e.definition.add(0, len(rows))
		return
	}
	offsets := arrow.GetOffsets[int32](column.Data(), 1)
	fullColumn, fullLeaf := column.NullN() == 0, leaf.NullN() == 0
	for _, row := range rows {
		e.repetition.add(0, 1)
		start, end := offsets[row], offsets[row+1]
		switch {
		case !fullColumn && column.IsNull(int(row)):
			e.definition.add(0, 1)
			continue
		case start == end:
			e.definition.add(1, 1)
		case fullLeaf:
			e.definition.add(present, int(end-start))
			e.take(start, end)
		default:
			for i := start; i < end; i++ {
				if leaf.IsNull(int(i)) {
					e.definition.add(present-1, 1)
				} else {
					e.definition.add(present, 1)
					e.take(i, i+1)
				}
			}
		}
		if end-start > 1 {
			e.repetition.add(1, int(end-start-1))
		}
	}
}

func gather[T any](into, from []T, spans []span) []T {
	total := 0
	for _, s := range spans {
		total += int(s.end - s.start)
	}
	into = slices.Grow(into[:0], total)
	for _, s := range spans {
		if s.end-s.start == 1 {
			into = append(into, from[s.start])
		} else {
			into = append(into, from[s.start:s.end]...)
		}
	}
	return into
}

// chunk writes the leaf that was just shredded. Stats is nil for a nested one.
func (e *encoder) chunk(leaf arrow.Array, stats *ColumnStats) error {
	meta := e.group.NextColumnChunk()
	e.page, e.dictionary = e.page[:0], e.dictionary[:0]
	if stats == nil {
		e.page = e.repetition.appendTo(e.page)
	}
	e.page = e.definition.appendTo(e.page)
	bounds := ColumnStats{Name: meta.Descr().Path(), Type: leaf.DataType(), unbounded: stats == nil || stats.unbounded}
	encoding, entries, values := e.values(leaf, &bounds)
	if stats != nil {
		stats.merge(&bounds)
		meta.SetStats(bounds.encode(int64(e.definition.total - values)))
	}

	// The page writer is told of no codec, since the pages reach it compressed.
	out := e.writer.out
	info := metadata.ChunkMetaInfo{NumValues: int64(e.definition.total), IndexPageOffset: -1}
	pages, err := file.NewPageWriter(
		out, compress.Codecs.Uncompressed, 0, meta, 0, 0, memory.DefaultAllocator, false, nil, nil)
	if err != nil {
		return err
	}
	start := out.Tell()
	saved := 0 // by compression
	used := metadata.EncodingStats{DataEncodingStats: map[parquet.Encoding]int32{encoding: 1}}
	if entries > 0 {
		info.DictPageOffset = start
		used.DictEncodingStats = map[parquet.Encoding]int32{parquet.Encodings.Plain: 1}
		packed := e.compress(e.dictionary)
		saved += len(e.dictionary) - len(packed)
		_, _ = out.Write(dictionaryPageHeader(len(e.dictionary), len(packed), entries))
		if _, err := out.Write(packed); err != nil {
			return err
		}
	}
	info.DataPageOffset = out.Tell()
	packed := e.compress(e.page)
	saved += len(e.page) - len(packed)
	page := file.NewDataPageV1(memory.NewBufferBytes(packed), int32(info.NumValues),
		encoding, parquet.Encodings.RLE, parquet.Encodings.RLE, int32(len(e.page)))
	if _, err := pages.WriteDataPage(page); err != nil {
		return err
	}
	info.CompressedSize = out.Tell() - start
	info.UncompressedSize = info.CompressedSize + int64(saved)
	return meta.Finish(info, entries > 0, false, used)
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

func compressor(level zstd.EncoderLevel, atOnce int) func() *zstd.Encoder {
	return sync.OnceValue(func() *zstd.Encoder {
		// Hex ids and packed numbers have no repeats, but shrink under entropy coding.
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithEncoderConcurrency(atOnce),
			zstd.WithAllLitEntropyCompression(true), zstd.WithWindowSize(4<<20), zstd.WithLowerEncoderMem(true))
		return encoder
	})
}

var (
	quick    = compressor(zstd.SpeedFastest, min(runtime.GOMAXPROCS(0), 4))
	thorough = compressor(zstd.SpeedBetterCompression, 1)
)

func (e *encoder) compress(data []byte) []byte {
	with := quick
	if e.writer.options.Thorough {
		with = thorough
	}
	e.packed = with().EncodeAll(data, e.packed[:0])
	return e.packed
}
