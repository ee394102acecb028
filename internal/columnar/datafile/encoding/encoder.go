package encoding

import (
	"iter"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// Leaf is a Parquet column of one row group, before compression: a flat column, the elements of
// a list, or the keys or values of a map. It is one data page, so that zstd sees all of it.
type Leaf struct {
	Encoding         parquet.Encoding
	Levels           int // one for each value, null, and null or empty row
	Nulls            int // of a flat column that has just been encoded
	Entries          int // of the dictionary
	Dictionary, Page []byte
}

// Options adjust an Encoder.
type Options struct {
	// Thorough spends more time for smaller pages.
	Thorough bool
	// DeltaLengths allows DELTA_LENGTH_BYTE_ARRAY for strings that are mostly distinct, in place of PLAIN.
	DeltaLengths bool

	plainNumbers bool // saves the time of choosing their encoding
}

// Encoder turns columns into leaves. Its buffers outlive the file. It is for one goroutine.
type Encoder struct {
	options     Options
	rows        []int32
	consecutive bool // each of the rows follows the one before, as at ingest

	repetition, definition levels
	spans                  []span
	ids, remap, distinct   []int32
	words                  []int64
	table                  wordTable
	dictionary, page       []byte
	packed                 []byte
	texts                  textValues // the last leaf's texts, if it had any; distinct indexes them

	// These are roughly the bytes that the largest leaf has needed: since the encoder was taken, and ever.
	needed, mostNeeded int
}

// span is a run of an array's positions that hold values.
type span struct{ start, end int32 }

// idleEncoders is not a sync.Pool, which would drop these few, large encoders at each garbage collection.
var idleEncoders = make(chan *Encoder, runtime.GOMAXPROCS(0))

// TakeEncoder returns one for some rows of a batch. Release it afterwards.
func TakeEncoder(options Options, rows []int32) (e *Encoder) {
	select {
	case e = <-idleEncoders:
	default:
		e = &Encoder{}
	}
	e.options, e.rows, e.consecutive = options, rows, areConsecutive(rows)
	return e
}

// smallEncoder is the need, in bytes, up to which an encoder is always worth keeping.
const smallEncoder = 256 << 10

// Release keeps the encoder for reuse, unless most of its buffers were idle.
// Otherwise a collector would hold on for good to the memory of its largest merge.
func (e *Encoder) Release() {
	if e.mostNeeded > 3*e.needed+smallEncoder {
		return
	}
	e.rows, e.texts, e.needed = nil, textValues{}, 0
	select {
	case idleEncoders <- e:
	default:
	}
}

func (e *Encoder) take(start, end int32) {
	if n := len(e.spans); n > 0 && e.spans[n-1].end == start {
		e.spans[n-1].end = end
	} else {
		e.spans = append(e.spans, span{start, end})
	}
}

func areConsecutive(rows []int32) bool {
	for i, row := range rows {
		if row != rows[0]+int32(i) {
			return false
		}
	}
	return true
}

// Leaves yields a column's leaves, each of which lasts until the next. A flat column also widens the bounds.
func (e *Encoder) Leaves(column arrow.Array, bounds *vector.Bounds) iter.Seq[Leaf] {
	return func(yield func(Leaf) bool) {
		switch column := column.(type) {
		case *array.Map:
			e.shredNested(column, e.rows, column.Keys(), keyLevel)
			if !yield(e.finishLeaf(column.Keys(), nil)) {
				return
			}
			if column.Items().NullN() == 0 { // The values are then where the keys are.
				e.definition.replace(keyLevel, itemLevel)
			} else {
				e.shredNested(column, e.rows, column.Items(), itemLevel)
			}
			yield(e.finishLeaf(column.Items(), nil))
		case array.ListLike:
			e.shredNested(column, e.rows, column.ListValues(), itemLevel)
			yield(e.finishLeaf(column.ListValues(), nil))
		default:
			nulls := e.shredFlat(column, e.rows)
			flat := e.finishLeaf(column, bounds)
			flat.Nulls = nulls
			yield(flat)
		}
	}
}

// Texts counts the distinct texts of the last leaf. Some may be equal all the same.
func (e *Encoder) Texts() int {
	if e.texts.offsets == nil {
		return 0
	}
	return len(e.distinct)
}

// Text returns one of those.
func (e *Encoder) Text(i int) []byte { return e.texts.at(e.distinct[i]) }

// The definition levels at which a leaf has a value. A map's keys cannot be null, so they need one fewer.
const flatLevel, keyLevel, itemLevel = 1, 2, 3

func (e *Encoder) startLeaf() {
	e.repetition.reset()
	e.definition.reset()
	e.spans = e.spans[:0]
}

func (e *Encoder) shredFlat(column arrow.Array, rows []int32) (nulls int) {
	e.startLeaf()
	if column.NullN() == column.Len() {
		e.definition.add(0, len(rows))
		return len(rows)
	}
	valid, offset := column.NullBitmapBytes(), column.Data().Offset()
	full := column.NullN() == 0
	for len(rows) > 0 {
		first, run := rows[0], 1
		if full && e.consecutive {
			run = len(rows)
		}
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
			nulls += run
		}
		rows = rows[run:]
	}
	return nulls
}

// shredNested works out the levels of a list's elements, or a map's keys or values.
// The definition level is 0 for a null row, 1 for an empty one, and present for a value.
func (e *Encoder) shredNested(column array.ListLike, rows []int32, leaf arrow.Array, present byte) {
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

// finishLeaf encodes the values of the leaf that was just shredded. A nested one has no bounds.
func (e *Encoder) finishLeaf(values arrow.Array, bounds *vector.Bounds) Leaf {
	e.page, e.dictionary, e.texts = e.page[:0], e.dictionary[:0], textValues{}
	if bounds == nil {
		e.page = e.repetition.appendTo(e.page)
		bounds = &vector.Bounds{Unknown: true}
	}
	e.page = e.definition.appendTo(e.page)
	encoding, entries := e.values(values, bounds)
	const bytesPerLevel = 8 // for its id or its number
	e.needed = max(e.needed, bytesPerLevel*e.definition.total+len(e.dictionary)+len(e.page))
	e.mostNeeded = max(e.mostNeeded, e.needed)
	return Leaf{
		Encoding: encoding, Levels: e.definition.total, Entries: entries, Dictionary: e.dictionary, Page: e.page,
	}
}
