package encoding

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// values appends the leaf's values to the page, in the encoding that suits them.
// It returns that encoding, and the number of entries in e.dictionary.
func (e *Encoder) values(leaf arrow.Array, bounds *vector.Bounds) (_ parquet.Encoding, entries int) {
	if len(e.spans) == 0 {
		return parquet.Encodings.Plain, 0
	}
	switch leaf := leaf.(type) {
	case *array.Dictionary:
		e.renumber(arrow.GetValues[int32](leaf.Data(), 1), leaf.Dictionary().Len())
		return e.encodeTexts(leaf.Dictionary(), bounds)
	case *array.String, *array.Binary:
		e.distinct = e.positions(e.distinct)
		e.ids = vector.Sequence(e.ids, len(e.distinct))
		return e.encodeTexts(leaf, bounds)
	case *array.Boolean:
		e.ids = e.positions(e.ids)
		start := len(e.page)
		e.page = append(e.page, make([]byte, (len(e.ids)+7)/8)...)
		for i, at := range e.ids {
			if leaf.Value(int(at)) {
				e.page[start+i/8] |= 1 << (i % 8)
			}
		}
		return parquet.Encodings.Plain, 0
	case *array.Int32, *array.Date32:
		e.ids = gather(e.ids, arrow.GetValues[int32](leaf.Data(), 1), e.spans)
		bounds.AddInt(int64(slices.Min(e.ids)))
		bounds.AddInt(int64(slices.Max(e.ids)))
		for _, v := range e.ids {
			e.page = binary.LittleEndian.AppendUint32(e.page, uint32(v))
		}
		return parquet.Encodings.Plain, 0
	}
	e.words = gather(e.words, arrow.GetValues[int64](leaf.Data(), 1), e.spans)
	if e.options.plainNumbers {
		e.page = appendWords(e.page, e.words)
		return parquet.Encodings.Plain, 0
	}
	return e.numbers(leaf.DataType().ID() == arrow.FLOAT64, bounds)
}

func (e *Encoder) positions(reuse []int32) []int32 {
	ids := reuse[:0]
	for _, s := range e.spans {
		for i := s.start; i < s.end; i++ {
			ids = append(ids, i)
		}
	}
	return ids
}

// renumber numbers the dictionary ids in e.spans by first use, which drops the entries that other row
// groups use without hashing anything. It sets e.ids to the new ids, and e.distinct to the old id of each.
func (e *Encoder) renumber(from []int32, entries int) {
	remap := e.remap // by old id: the new one plus 1, or 0 if it is not in use
	if len(remap) < entries {
		remap = make([]int32, 2*entries)
	}
	e.remap = nil // Until it is all zeros again: after a panic, it would give the next file wrong values.
	ids, distinct := e.ids[:0], e.distinct[:0]
	for _, s := range e.spans {
		part := from[s.start:s.end]
		ids = slices.Grow(ids, len(part))[:len(ids)+len(part)]
		to := ids[len(ids)-len(part):][:len(part)]
		for i, id := range part {
			renumbered := remap[id]
			if renumbered == 0 {
				distinct = append(distinct, id)
				renumbered = int32(len(distinct))
				remap[id] = renumbered
			}
			to[i] = renumbered - 1
		}
	}
	for _, id := range distinct {
		remap[id] = 0
	}
	e.ids, e.distinct, e.remap = ids, distinct, remap
}

// encodeTexts encodes e.ids, which point through e.distinct into source.
func (e *Encoder) encodeTexts(source arrow.Array, bounds *vector.Bounds) (_ parquet.Encoding, entries int) {
	var values textValues
	values.offsets, values.data = vector.TextBuffers(source)
	e.texts = values
	distinct, distinctBytes := e.distinct, 0
	for _, id := range distinct {
		distinctBytes += len(values.at(id))
	}
	if !bounds.Unknown {
		least, greatest := values.bounds(distinct)
		bounds.AddText(string(least))
		bounds.AddText(string(greatest))
	}

	// A dictionary does not pay when most values are distinct, unless the repeated ones are long.
	if len(distinct) > len(e.ids)/2 && len(distinct) > 8 {
		e.words = e.words[:0]
		total := 0
		for _, id := range e.ids {
			e.words = append(e.words, int64(len(values.at(distinct[id]))))
			total += len(values.at(distinct[id]))
		}
		if total <= 2*distinctBytes {
			return e.everyText(values, total), 0
		}
	}
	e.dictionary = slices.Grow(e.dictionary, distinctBytes+4*len(distinct))
	for _, id := range distinct {
		v := values.at(id)
		e.dictionary = append(binary.LittleEndian.AppendUint32(e.dictionary, uint32(len(v))), v...)
	}
	e.page = appendIndexes(e.page, e.ids, len(distinct))
	return parquet.Encodings.RLEDict, len(distinct)
}

// everyText encodes each row's text by itself. Their lengths are in e.words, and add up to total.
func (e *Encoder) everyText(values textValues, total int) parquet.Encoding {
	if e.options.DeltaLengths {
		e.page = slices.Grow(appendDeltas(e.page, e.words), total)
		for _, id := range e.ids {
			e.page = append(e.page, values.at(e.distinct[id])...)
		}
		return parquet.Encodings.DeltaLengthByteArray
	}
	e.page = slices.Grow(e.page, total+4*len(e.ids))
	for _, id := range e.ids {
		v := values.at(e.distinct[id])
		e.page = append(binary.LittleEndian.AppendUint32(e.page, uint32(len(v))), v...)
	}
	return parquet.Encodings.Plain
}

// numbers encodes e.words, which are longs or the bits of doubles.
func (e *Encoder) numbers(doubles bool, bounds *vector.Bounds) (_ parquet.Encoding, entries int) {
	ids, repetitive := e.table.intern(e.ids, e.words, e.options.Thorough)
	e.ids = ids
	distinct := e.words
	if repetitive {
		distinct = e.table.values
	}
	if doubles {
		for _, v := range distinct {
			bounds.AddDouble(math.Float64frombits(uint64(v)))
		}
	} else {
		bounds.AddInt(slices.Min(distinct))
		bounds.AddInt(slices.Max(distinct))
	}
	switch {
	case repetitive && e.options.Thorough && repeatsInStretches(e.ids, len(distinct)):
		e.page = appendWords(e.page, e.words)
		return parquet.Encodings.Plain, 0
	case repetitive:
		e.dictionary = appendWords(e.dictionary, distinct)
		e.page = appendIndexes(e.page, e.ids, len(distinct))
		return parquet.Encodings.RLEDict, len(distinct)
	case doubles:
		e.page = appendWords(e.page, e.words)
		return parquet.Encodings.Plain, 0
	}
	e.page = appendDeltas(e.page, e.words)
	return parquet.Encodings.DeltaBinaryPacked, 0
}

// repeatsInStretches reports whether values come back in the order in which they first came, as the times of a
// resource's series do. zstd then finds each stretch in the plain values just as well as in their ids, and the
// ids would only add nearly two bytes for each entry. They are numbered by first use.
func repeatsInStretches(ids []int32, entries int) bool {
	const rowsPerEntry = 128 // With fewer entries, the gain is not worth a page that is four times as long.
	if entries <= max(math.MaxUint8, len(ids)/rowsPerEntry) {
		return false
	}
	var onward, jumps int
	for i := 1; i < len(ids); i++ {
		if ids[i] == ids[i-1]+1 {
			onward++
		} else if ids[i] != ids[i-1] {
			jumps++
		}
	}
	return onward > len(ids)/2 && jumps < entries
}

func appendWords(b []byte, words []int64) []byte {
	b = slices.Grow(b, 8*len(words))
	for _, v := range words {
		b = binary.LittleEndian.AppendUint64(b, uint64(v))
	}
	return b
}

// wordTable numbers distinct 64-bit values.
type wordTable struct {
	slots  []int32
	values []int64
}

// intern gives each word its id, and gives up once more than an eighth are distinct.
//
// If thorough, it also takes words that each come back three times after others, as the
// times of a resource's series do. Their deltas would be packed differently each time.
func (t *wordTable) intern(ids []int32, words []int64, thorough bool) (_ []int32, repetitive bool) {
	limit := len(words)/8 + 1
	if thorough {
		limit = max(limit, changes(words)/3)
	}
	limit = min(limit, 1<<16)
	width := bits.Len(uint(2 * limit))
	t.values = t.values[:0]
	t.slots = slices.Grow(t.slots[:0], 1<<width)[:1<<width]
	clear(t.slots)
	ids = slices.Grow(ids[:0], len(words))[:len(words)]
	for i, v := range words {
		if i > 0 && v == words[i-1] {
			ids[i] = ids[i-1]
			continue
		}
		at := uint64(v) * 0x9e3779b97f4a7c15 >> (64 - width)
		for probes := 0; t.slots[at] != 0 && t.values[t.slots[at]-1] != v; probes++ {
			if probes > 256 {
				return ids, false // The values were chosen to collide.
			}
			at = (at + 1) & (1<<width - 1)
		}
		if t.slots[at] == 0 {
			if len(t.values) == limit {
				return ids, false
			}
			t.values = append(t.values, v)
			t.slots[at] = int32(len(t.values))
		}
		ids[i] = t.slots[at] - 1
	}
	return ids, true
}

// changes counts the words that differ from the one before.
func changes(words []int64) (count int) {
	for i := 1; i < len(words); i++ {
		if words[i] != words[i-1] {
			count++
		}
	}
	return count
}

// textValues are the strings of an array, or of a dictionary array's dictionary.
type textValues struct {
	offsets []int32
	data    []byte
}

func (t textValues) at(i int32) []byte { return t.data[t.offsets[i]:t.offsets[i+1]] }

func (t textValues) bounds(ids []int32) (least, greatest []byte) {
	least, greatest = t.at(ids[0]), t.at(ids[0])
	for _, id := range ids[1:] {
		if v := t.at(id); bytes.Compare(v, least) < 0 {
			least = v
		} else if bytes.Compare(v, greatest) > 0 {
			greatest = v
		}
	}
	return least, greatest
}
